/**
 * Raft groups on Apache Ratis. The catalog and each shard are one group.
 *
 * <p>Start at {@code GroupReplica}, which keeps a {@code ReplicatedState} in the role that the
 * catalog gives this node: a voter, or a standby that pulls committed entries without Raft.
 *
 * <p>Invariants: a member starts only when its state and its log together hold every entry that it
 * acknowledged. The log is purged only up to what the state has made durable. An entry that fails
 * to apply stops the member, and is never skipped.
 */
@NullMarked
package dev.cellar.raft;

import org.jspecify.annotations.NullMarked;
