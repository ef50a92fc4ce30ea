/**
 * This node's copies of leaderless partitions: their SQL, and the background work that repairs,
 * fills and purges them. Start at {@code RingReplica}.
 */
@NullMarked
package dev.cellar.leaderless.replica;

import org.jspecify.annotations.NullMarked;
