package dev.cellar.index;

import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Where a cell's entries lie in an index's datastore. An entry's token comes from the first field,
 * its row from the later ones, and its column is the base cell's row. Stored data depends on it. A
 * table's secondary index has the layout of {@link ItemEntries} instead.
 */
record EntryLayout(IndexDefinition definition) {
  /** Arrays multiply. Past this many combinations, a cell is filed by its first field alone. */
  static final int MAX_COMBINATIONS = 4096;

  /** The row of such a cell's entries. It is above every other row. */
  static final Bytes WIDE = Bytes.wrap(new byte[] {0x7f});

  /** Every row starts so, which keeps that of an index with one field from being empty. */
  static final Bytes ROW_START = Bytes.wrap(new byte[] {0});

  /** Gives the key of each of a live cell's entries, some perhaps more than once. */
  void forEachKey(FieldSampler.Sampled sampled, Consumer<CellKey> action) {
    if (definition.items() != null) {
      Optional.ofNullable(new ItemEntries(definition.items()).key(sampled.cell)).ifPresent(action);
      return;
    }
    List<Bytes> rows = wide(sampled) ? List.of(WIDE) : combinations(sampled);
    Bytes target = sampled.cell.key().row();
    sampled.forEach(
        definition.fields().getFirst(),
        value -> {
          Bytes token = part(0, value);
          rows.forEach(row -> action.accept(new CellKey(token, row, target)));
        });
  }

  /** Whether a cell has too many combinations of values. */
  boolean wide(FieldSampler.Sampled sampled) {
    double all = combinationCount(sampled);
    return all > MAX_COMBINATIONS
        && all > Math.max(1, sampled.of(definition.fields().getFirst()).count);
  }

  double combinationCount(FieldSampler.Sampled sampled) {
    double product = 1;
    for (String field : definition.fields()) {
      product *= (double) Math.max(1, sampled.of(field).count);
    }
    return product;
  }

  /**
   * A value as it stands in a key. A long one is cut, and a hash of the whole is added: it keeps
   * its place among all that differ before the cut, and equal values stay together.
   */
  Bytes part(int field, Bytes value) {
    if (field == 0 && !definition.ranged()) {
      return DatastoreSettings.hash(value);
    }
    return cuts(field, value)
        ? SortKeys.join(floor(field, value), DatastoreSettings.hash(value))
        : value;
  }

  /** No value from this bound up has a lower part. */
  Bytes floor(int field, Bytes from) {
    return from.prefix(keptBytes(field));
  }

  /** Every value below this bound has a lower part. */
  Bytes ceiling(int field, Bytes to) {
    return to.length() <= keptBytes(field) ? to : SortKeys.above(to.prefix(keptBytes(field)));
  }

  /** Whether an entry's key surely has its cell's values, and each of them uncut. */
  boolean whole(CellKey entry) {
    return entry.token().length() <= keptBytes(0)
        && !entry.row().equals(WIDE)
        && (definition.fields().size() == 1 || entry.row().length() <= keptBytes(1));
  }

  boolean cuts(int field, Bytes value) {
    return (field > 0 || definition.ranged()) && value.length() > keptBytes(field);
  }

  private int keptBytes(int field) {
    int most = DatastoreSettings.MAX_TOKEN_BYTES;
    int rowBytes = CellKey.MAX_NAME_BYTES - ROW_START.length();
    return (field == 0 ? most : Math.min(most, rowBytes / (definition.fields().size() - 1)))
        - Long.BYTES;
  }

  private List<Bytes> combinations(FieldSampler.Sampled sampled) {
    List<Bytes> rows = List.of(ROW_START);
    for (int field = 1; field < definition.fields().size(); field++) {
      List<Bytes> values = sampled.of(definition.fields().get(field)).first;
      List<Bytes> longer = new ArrayList<>(rows.size());
      for (Bytes value : values.isEmpty() ? List.of(SortKeys.MISSING) : values) {
        Bytes part = part(field, value);
        rows.forEach(row -> longer.add(SortKeys.join(row, part)));
      }
      rows = longer;
    }
    return rows;
  }
}
