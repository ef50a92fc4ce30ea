/** Creates and revokes API tokens, and waits until the nodes know. */
@NullMarked
package dev.cellar.security;

import org.jspecify.annotations.NullMarked;
