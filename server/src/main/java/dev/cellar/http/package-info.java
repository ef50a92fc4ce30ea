/**
 * The HTTP server, and the calls between nodes that share its port. Start at {@code HttpHost}.
 *
 * <p>It knows no path of the API. Each feature declares its own as a {@code Route}, with who may
 * call it, what it takes and how it is counted. Event loops read and write, one for each two cores.
 * A handler runs on a virtual thread, unless its route is quick and it needs no wait.
 *
 * <p>Invariants: connections, requests in progress and their bytes are bounded. A header or
 * parameter that the route would ignore is refused. An error after a possible write says that the
 * outcome is unknown.
 */
@NullMarked
package dev.cellar.http;

import org.jspecify.annotations.NullMarked;
