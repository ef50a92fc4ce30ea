/**
 * Global secondary indexes. An index is a datastore of entries, fed from the changes of its base
 * datastore. Start at {@code Indexer} for writing, and at {@code IndexQuery} for reading.
 *
 * <p>Invariants: an entry takes the position of its base change as its version, so a replay is
 * harmless. A base version is kept until its successor is indexed. A hit counts only if the base
 * cell still yields that entry. A strong query first waits for the index to catch up.
 */
@NullMarked
package dev.cellar.index;

import org.jspecify.annotations.NullMarked;
