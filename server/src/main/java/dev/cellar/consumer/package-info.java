/**
 * Consumer groups. A group's definition is in the catalog. Its progress in each partition is in
 * that partition's notes, and so splits and moves with it. Start at {@code GroupProgress}, which
 * has every rule.
 *
 * <p>Invariants: a group has at most one batch leased in a partition, and the lease is committed in
 * the shard. A dead letter holds back the later changes of its row, and no others.
 */
@NullMarked
package dev.cellar.consumer;

import org.jspecify.annotations.NullMarked;
