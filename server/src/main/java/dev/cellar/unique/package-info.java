/**
 * Keeps the values of unique indexes unique. Start at {@link dev.cellar.unique.Claimant}. The
 * shards' side is in {@code shard.claims}.
 *
 * <p>A hidden datastore has a {@link dev.cellar.unique.Claim} for each value, which names its
 * holders. A sequencer turns away a write that gives a cell a new value, unless it has a ticket.
 * The router then makes the cell a holder, with a new ticket, and sends the same write again. So a
 * write stays what it was, request id and all, and nothing is ever locked.
 *
 * <p>Invariants, once an index is built:
 *
 * <ul>
 *   <li>A cell that has a value, or a usable ticket for it, is a holder of its claim.
 *   <li>A holder leaves a claim only after its own shard has revoked its ticket and found it
 *       without the value, and only if the claim has not changed since before that.
 *   <li>A ticket is given only if all other holders' tickets are revoked, and each of them lacks
 *       the value or must give it up in the same atomic batch or transaction.
 *   <li>A revocation is recorded for longer than a ticket lasts, by the same shard's clock.
 * </ul>
 */
@NullMarked
package dev.cellar.unique;

import org.jspecify.annotations.NullMarked;
