package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.json.FieldValues;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Where a cell's entries lie in an index's datastore. An entry's token comes from the first field,
 * its row from the later ones, and its column is the base cell's row. Stored data depends on it.
 */
record EntryLayout(IndexDefinition definition) {
  /** Arrays multiply. Past this many combinations, a cell is filed by its first field alone. */
  static final int MAX_COMBINATIONS = 4096;

  /** The row of such a cell's entries. It is above every other row. */
  static final Bytes WIDE = Bytes.wrap(new byte[] {0x7f});

  /** Every row starts so, which keeps that of an index with one field from being empty. */
  static final Bytes ROW_START = Bytes.wrap(new byte[] {0});

  /** The first values of a field as they stand in keys, and how many there are in all. */
  private static final class Sample {
    final List<Bytes> parts = new ArrayList<>();
    long count;
  }

  /** Gives the key of each of a live cell's entries, some perhaps more than once. */
  void forEachKey(CellVersion cell, Consumer<CellKey> action) {
    Bytes body = requireNonNull(cell.body());
    List<Sample> samples =
        IntStream.range(0, definition.fields().size()).mapToObj(i -> sample(body, i)).toList();
    List<Bytes> rows =
        wide(samples.stream().mapToLong(sample -> sample.count).toArray())
            ? List.of(WIDE)
            : combinations(samples.subList(1, samples.size()));
    Consumer<Bytes> underToken =
        token -> rows.forEach(row -> action.accept(new CellKey(token, row, cell.key().row())));
    Sample first = samples.getFirst();
    if (first.count == first.parts.size()) {
      first.parts.forEach(underToken);
    } else {
      FieldValues.forEach(
          body, definition.fields().getFirst(), value -> underToken.accept(part(0, value)));
    }
  }

  /** Whether a cell with so many values in each field has too many combinations. */
  static boolean wide(long[] counts) {
    double later =
        Arrays.stream(counts)
            .skip(1)
            .asDoubleStream()
            .reduce(1, (product, count) -> product * Math.max(1, count));
    return later > 1 && later * Math.max(1, counts[0]) > MAX_COMBINATIONS;
  }

  /**
   * A value as it stands in a key. A long one is cut, and a hash of the whole is added: it keeps
   * its place among all that differ before the cut, and equal values stay together.
   */
  Bytes part(int field, Bytes value) {
    if (field == 0 && !definition.ranged()) {
      return DatastoreSettings.hash(value);
    }
    return value.length() <= keptBytes(field)
        ? value
        : SortKeys.join(value.prefix(keptBytes(field)), DatastoreSettings.hash(value));
  }

  /** No value from this bound up has a lower part. */
  Bytes floor(int field, Bytes from) {
    return from.prefix(keptBytes(field));
  }

  /** Every value below this bound has a lower part. */
  Bytes ceiling(int field, Bytes to) {
    return to.length() <= keptBytes(field) ? to : SortKeys.above(to.prefix(keptBytes(field)));
  }

  private int keptBytes(int field) {
    int most = DatastoreSettings.MAX_TOKEN_BYTES;
    int rowBytes = CellKey.MAX_NAME_BYTES - ROW_START.length();
    return (field == 0 ? most : Math.min(most, rowBytes / (definition.fields().size() - 1)))
        - Long.BYTES;
  }

  private Sample sample(Bytes body, int field) {
    Sample sample = new Sample();
    FieldValues.forEach(
        body,
        definition.fields().get(field),
        value -> {
          if (sample.count++ < MAX_COMBINATIONS) {
            sample.parts.add(part(field, value));
          }
        });
    return sample;
  }

  private static List<Bytes> combinations(List<Sample> samples) {
    List<Bytes> rows = List.of(ROW_START);
    for (Sample sample : samples) {
      List<Bytes> longer = new ArrayList<>();
      for (Bytes part : sample.count == 0 ? List.of(SortKeys.MISSING) : sample.parts) {
        rows.forEach(row -> longer.add(SortKeys.join(row, part)));
      }
      rows = longer;
    }
    return rows;
  }
}
