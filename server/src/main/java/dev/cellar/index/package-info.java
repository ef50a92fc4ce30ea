/**
 * Global secondary indexes. An index is a datastore of entries, fed from the changes of its base
 * datastore. Start at {@code Indexer} for writing, and at {@code IndexHits} for reading.
 *
 * <p>Invariants: an entry takes the position of its base change as its version, and the highest
 * stands, so a replay is harmless. A base version is kept until its successor is indexed. A hit
 * counts only if the base cell yields that entry at the query's snapshot. A strong query, and any
 * that reads included values, first waits for the index to catch up.
 */
@NullMarked
package dev.cellar.index;

import org.jspecify.annotations.NullMarked;
