/** Sends one HTTP request to one node, once. Read {@link HttpExchanger} first. */
@NullMarked
package dev.cellar.client.internal.http;

import org.jspecify.annotations.NullMarked;
