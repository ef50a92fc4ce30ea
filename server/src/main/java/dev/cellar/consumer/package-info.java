/**
 * Consumer groups. A group's definition is in the catalog. Its progress in each partition is in
 * that partition's notes, and so splits and moves with it. Start at {@code GroupProgress}, and then
 * read {@code BatchChoice}. Between them they have every rule.
 *
 * <p>Invariants: a shard key is in one lease at most, and the lease is committed in the shard. A
 * change that is leased or resting holds back the later changes of its shard key, and a dead letter
 * those of its row. Neither holds back any other.
 */
@NullMarked
package dev.cellar.consumer;

import org.jspecify.annotations.NullMarked;
