/** Quorum reads, writes and erasures, as the node that took the request runs them. */
@NullMarked
package dev.cellar.leaderless.coordinator;

import org.jspecify.annotations.NullMarked;
