/**
 * Transactions across shards: two-phase commit, with locks on cells and a ledger for the verdicts.
 * Start at {@link dev.cellar.transaction.Coordinator}. The shards' side is in {@code
 * shard.intents}.
 *
 * <p>Invariants:
 *
 * <ul>
 *   <li>A transaction has committed if and only if its ledger row has a {@link
 *       dev.cellar.transaction.LedgerEntry}. That cell is written once, so a key commits once.
 *   <li>Once a {@link dev.cellar.transaction.Commit} may have arrived, only the ledger may say that
 *       its attempt aborted. It records that until after the attempt's deadline.
 *   <li>An entry stays while any intent of its transaction might: {@link
 *       dev.cellar.transaction.LedgerKeeper} holds purging back.
 *   <li>A transaction is acknowledged only when every shard has applied it.
 * </ul>
 *
 * <p>{@link dev.cellar.transaction.OnceTransactions} makes one take effect once for a change.
 *
 * <p>To build on it:
 *
 * <ul>
 *   <li>{@link dev.cellar.transaction.Coordinator#run} takes a {@link
 *       dev.cellar.transaction.TransactionPlan} over any datastores in leader mode, hidden ones
 *       included, and a {@link dev.cellar.transaction.TransactionKey}. This package uses {@code
 *       cells} and {@code queue}, so those can reach it only through an interface.
 *   <li>The key alone decides which requests are the same transaction, and the fingerprint tells a
 *       retry from a reuse. An entry is an ordinary JSON cell that names no row key. It is read
 *       whether or not it has expired, so a hold on the ledger's partitions keeps it in force.
 *   <li>Every operation, plain or not, is decided by {@code CellDecision}, so a rule there binds
 *       transactions too. A write may emit nothing but its version, which is all that an intent
 *       holds. A new kind of refusal is remembered only if {@link dev.cellar.transaction.LedgerRow}
 *       lists its code.
 *   <li>To drain the intents up to a time, read with {@code ShardReplica.read} at that snapshot, or
 *       call {@code ReadView.awaitIntents}. An operation waits for locks by throwing {@code
 *       Blocked}.
 * </ul>
 */
@NullMarked
package dev.cellar.transaction;

import org.jspecify.annotations.NullMarked;
