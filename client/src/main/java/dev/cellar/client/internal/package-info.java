/**
 * One attempt: sends an HTTP request to one node, and reads the reply or says why there is none.
 * Read {@link HttpExchanger} first.
 *
 * <p>Nothing in this package or below it is part of the client's interface, and any of it may
 * change.
 */
@NullMarked
package dev.cellar.client.internal;

import org.jspecify.annotations.NullMarked;
