/**
 * A shard's part in transactions: {@link dev.cellar.shard.intents.Prepare} takes locks and stores
 * intents, {@link dev.cellar.shard.intents.Resolve} applies or drops them, and {@link
 * dev.cellar.shard.intents.ReadCells} serves a transaction that only reads. Start at {@link
 * dev.cellar.shard.intents.Share}. The package {@code transaction} has the protocol as a whole.
 *
 * <p>Invariant: while an intent lasts, its cells get no new version but its own, and no strong read
 * or snapshot answers without it if it might have committed earlier.
 */
@NullMarked
package dev.cellar.shard.intents;

import org.jspecify.annotations.NullMarked;
