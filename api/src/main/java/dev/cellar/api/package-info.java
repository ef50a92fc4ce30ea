/** What the client and the server must agree on. It is no part of the client's public interface. */
@NullMarked
package dev.cellar.api;

import org.jspecify.annotations.NullMarked;
