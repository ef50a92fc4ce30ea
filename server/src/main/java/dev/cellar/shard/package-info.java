/**
 * One node's replica of a shard. Start at {@code ShardReplica}, where reads and writes enter.
 *
 * <p>A write passes through three packages. In {@code sequencer} the leader decides it, which
 * yields effects. The effects go through the Raft log as a batch, and change the immutable value in
 * {@code state}. Then {@code store} writes them to SQL on every replica. The packages {@code
 * cells}, {@code partitions} and {@code retention} hold the decisions themselves.
 *
 * <p>Invariants: only the leader decides, and replicas only apply. A write is acknowledged once a
 * majority has it in the log and its batch is accepted. A strong read needs the leader's lease.
 */
@NullMarked
package dev.cellar.shard;

import org.jspecify.annotations.NullMarked;
