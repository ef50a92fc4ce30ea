package dev.cellar.index;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.routing.Partitioner;
import dev.cellar.util.Bytes;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A write to an index's datastore.
 *
 * @param version the position of the base change behind it; one that is not higher is ignored
 * @param expires when the base cell does, or 0
 * @param body null to remove the entry
 */
record EntryChange(CellKey key, long version, long expires, @Nullable Bytes body) {
  /** Entries outlive their cells by this much, since the two shards' clocks may differ. */
  static final long GRACE_MICROS = 30_000_000;

  private static final Bytes PLAIN_BODY = Bytes.utf8("0");

  /** Bounds the memory for noticing entries that stay. Any beyond are just written again. */
  private static final int MAX_COMPARED = 1 << 16;

  /**
   * Gives the writes that take a cell's entries from one version to the next, each of which is null
   * unless it is live. Additions come first, so that of two writes to one key the addition stands.
   */
  static void between(
      EntryLayout layout,
      boolean lookup,
      @Nullable CellVersion before,
      @Nullable CellVersion after,
      long position,
      Consumer<EntryChange> action) {
    Set<CellKey> present = new HashSet<>();
    Set<CellKey> staying = new HashSet<>();
    if (before != null && after != null && before.expires() == after.expires()) {
      layout.forEachKey(
          before,
          key -> {
            if (present.size() < MAX_COMPARED) {
              present.add(key);
            }
          });
    }
    if (after != null) {
      // A lookup token cannot be computed from the row, so the entry carries it.
      Bytes body = lookup ? Partitioner.toBody(after.key().token()) : PLAIN_BODY;
      layout.forEachKey(
          after,
          key -> {
            if (present.contains(key)) {
              staying.add(key);
            } else {
              action.accept(new EntryChange(key, position, after.expires(), body));
            }
          });
    }
    if (before != null) {
      layout.forEachKey(
          before,
          key -> {
            if (!staying.contains(key)) {
              action.accept(new EntryChange(key, position, 0, null));
            }
          });
    }
  }

  /** The base cell that a stored entry points to. */
  static CellKey target(IndexDescriptor index, CellVersion entry) {
    DatastoreSettings settings = index.base().settings();
    Bytes row = entry.key().column();
    Bytes token =
        settings.partitioning() == Partitioning.LOOKUP
            ? Partitioner.fromBody(entry)
            : settings.token(row);
    return new CellKey(token, row, index.definition().column());
  }

  long bytes() {
    return 256L + key.token().length() + key.row().length() + key.column().length();
  }
}
