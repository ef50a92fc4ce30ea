package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.IndexEntry;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Partitioning;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes one index's entries from cells, and reads them back.
 *
 * <p>An entry's body begins with its cell's token under lookup partitioning, where that cannot be
 * computed. If the index includes paths, the cell's version, its time and an {@link Excerpt}
 * follow, unless they would take too much room. Stored data depends on this.
 *
 * <p>A cell that expires has no excerpt. Its entries outlast it, and once it has been purged an
 * erasure cannot find them.
 */
final class EntryMaker {
  static final int MAX_EXCERPT_BYTES = 2048;

  /** Each of a cell's entries repeats the excerpt, so a cell with more has none. */
  static final int MAX_EXCERPT_COPIES = 64;

  /** Bounds the memory for noticing entries that stay. Any beyond are just written again. */
  private static final int MAX_COMPARED = 1 << 16;

  private final EntryLayout layout;
  private final DatastoreSettings base;
  private final int tokenBytes;
  private final @Nullable Excerpt excerpt;
  private final @Nullable ItemEntries items;

  EntryMaker(IndexDefinition definition, DatastoreSettings base) {
    this.base = base;
    layout = new EntryLayout(definition);
    tokenBytes = base.partitioning() == Partitioning.LOOKUP ? Long.BYTES : 0;
    excerpt = definition.include() == null ? null : Excerpt.of(definition.kept());
    items = definition.items() == null ? null : new ItemEntries(definition.items());
  }

  /**
   * Gives the writes that take a cell's entries from one version to the next, each of which is null
   * unless it is live. {@code now} is the base's clock.
   */
  void between(
      FieldSampler.@Nullable Sampled before,
      FieldSampler.@Nullable Sampled after,
      long position,
      long now,
      Consumer<IndexEntry> action) {
    if (before == null) {
      if (after != null) {
        Bytes body = body(after);
        layout.forEachKey(
            after, key -> action.accept(IndexEntry.of(key, position, after.cell.expires(), body)));
      }
      return;
    }
    boolean renewed =
        after != null
            && (excerpt != null
                || before.cell.expires() != after.cell.expires()
                || (items != null && !body(before).equals(body(after))));
    if (after != null && !renewed && sameValues(before, after)) {
      return;
    }
    Bytes oldBody = body(before);
    Set<CellKey> staying = new HashSet<>();
    if (after != null) {
      Set<CellKey> present = new HashSet<>();
      layout.forEachKey(
          before,
          key -> {
            if (present.size() < MAX_COMPARED) {
              present.add(key);
            }
          });
      long expires = after.cell.expires();
      Bytes body = body(after);
      layout.forEachKey(
          after,
          key -> {
            if (!present.contains(key)) {
              action.accept(IndexEntry.of(key, position, expires, body));
            } else if (staying.add(key) && renewed) {
              int growth = body.length() - oldBody.length();
              action.accept(new IndexEntry(key, position, expires, body, growth));
            }
          });
    }
    long keptUntil = now + IndexEntry.DEAD_MICROS;
    layout.forEachKey(
        before,
        key -> {
          if (!staying.contains(key)) {
            int growth = -IndexEntry.weight(key, oldBody);
            action.accept(new IndexEntry(key, position, keptUntil, null, growth));
          }
        });
  }

  /** The column of a cell's entries. */
  Bytes reference(CellKey cell) {
    return items == null ? cell.row() : ItemEntries.reference(cell);
  }

  /**
   * The cell that an entry points to. A dead one does not know a lookup token, and has none. For
   * one that does not know its cell at all, see {@link ItemEntries#target}.
   */
  CellKey target(IndexEntry entry) {
    if (items != null) {
      return ItemEntries.target(entry);
    }
    Bytes row = entry.key().column();
    Bytes body = entry.body();
    Bytes token =
        tokenBytes == 0 ? base.token(row) : body == null ? Bytes.EMPTY : body.prefix(tokenBytes);
    return new CellKey(token, row, layout.definition().column());
  }

  /**
   * The version that an entry was made from, with an excerpt for its body, if the entry has one.
   */
  @Nullable CellVersion included(IndexEntry entry) {
    if (items != null) {
      Bytes projected = ItemEntries.projected(entry);
      return projected == null ? null : version(entry, 1, entry.version(), projected);
    }
    Bytes body = entry.body();
    if (body == null || body.length() == tokenBytes) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(body.array()).position(tokenBytes);
    long version = in.getLong();
    long time = in.getLong();
    Bytes json = Bytes.wrap(Arrays.copyOfRange(body.array(), in.position(), body.length()));
    return version(entry, version, time, json);
  }

  private CellVersion version(IndexEntry entry, long version, long time, Bytes json) {
    return new CellVersion(
        target(entry),
        version,
        0,
        entry.version(),
        time,
        CellVersion.UNRECORDED,
        entry.expires(),
        Lifetime.Source.UNRECORDED,
        json.length(),
        json);
  }

  /** What each of the cell's entries has beside its key. */
  Bytes body(FieldSampler.Sampled sampled) {
    CellVersion cell = sampled.cell;
    if (items != null) {
      return items.body(cell);
    }
    Bytes token = tokenBytes == 0 ? Bytes.EMPTY : cell.key().token();
    byte[] json =
        excerpt == null
                || cell.expires() != 0
                || layout.combinationCount(sampled) > MAX_EXCERPT_COPIES
            ? null
            : excerpt.cut(requireNonNull(cell.body()), MAX_EXCERPT_BYTES);
    if (json == null) {
      return token;
    }
    ByteBuffer out = ByteBuffer.allocate(tokenBytes + 2 * Long.BYTES + json.length);
    return Bytes.wrap(
        out.put(token.array()).putLong(cell.version()).putLong(cell.time()).put(json).array());
  }

  private boolean sameValues(FieldSampler.Sampled before, FieldSampler.Sampled after) {
    if (items != null) {
      return Objects.equals(items.key(before.cell), items.key(after.cell));
    }
    for (String field : layout.definition().fields()) {
      FieldSampler.Values old = before.of(field);
      FieldSampler.Values fresh = after.of(field);
      if (!old.whole() || !fresh.whole() || !old.first.equals(fresh.first)) {
        return false;
      }
    }
    return true;
  }
}
