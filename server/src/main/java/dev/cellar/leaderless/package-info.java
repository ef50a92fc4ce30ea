/**
 * Datastores with no leader, which bypass Raft. Start at {@code LeaderlessNode}.
 *
 * <p>Their partitions lie on a {@code ring} of nodes. Any node is a {@code coordinator}: it stamps
 * a write, sends it to N nodes, and answers once W of them have committed it to their {@code
 * replica}. Versions are immutable and the highest stamp is current, so repair only has to take the
 * union of the replicas.
 *
 * <p>Invariants: only a filled copy counts towards R or W. A replica takes no version at or below
 * its purge floor, so nothing that was purged comes back.
 */
@NullMarked
package dev.cellar.leaderless;

import org.jspecify.annotations.NullMarked;
