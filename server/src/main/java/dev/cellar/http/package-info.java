/** The HTTP API, and the calls between nodes that share its port. */
@NullMarked
package dev.cellar.http;

import org.jspecify.annotations.NullMarked;
