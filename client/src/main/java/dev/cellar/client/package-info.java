/** The Java client. Start with {@link dev.cellar.client.CellarClient}. */
@NullMarked
package dev.cellar.client;

import org.jspecify.annotations.NullMarked;
