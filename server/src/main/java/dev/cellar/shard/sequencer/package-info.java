/**
 * How a shard's leader decides. Start at {@code Sequencer}.
 *
 * <p>One thread takes the waiting operations, lets each decide against a {@code DecisionContext},
 * and proposes their effects as one log entry. An operation sees all earlier decisions, accepted or
 * not, so its caller is answered only when its batch is accepted.
 *
 * <p>Invariants: a sequencer ends at the first batch that is not accepted. A lease runs from the
 * proposal of an accepted batch, and a new leader proposes nothing until any older lease has ended.
 */
@NullMarked
package dev.cellar.shard.sequencer;

import org.jspecify.annotations.NullMarked;
