/**
 * The HTTP server, and the calls between nodes that share its port. Each feature has its own
 * routes.
 */
@NullMarked
package dev.cellar.http;

import org.jspecify.annotations.NullMarked;
