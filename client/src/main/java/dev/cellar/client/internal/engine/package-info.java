/**
 * Turns a call into attempts: chooses nodes, lets calls share requests, and retries. Read {@link
 * Call} first.
 *
 * <p>A write takes effect once at most, because all its attempts carry one request id and end
 * before the nodes forget that id. Once an attempt may have written, the call ends as an unknown
 * outcome, unless a later attempt succeeds or the cell's leader refuses it.
 */
@NullMarked
package dev.cellar.client.internal.engine;

import org.jspecify.annotations.NullMarked;
