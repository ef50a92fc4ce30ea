package dev.cellar.index;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.filter.Filter;
import dev.cellar.json.FieldPath;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A {@code where} as one index sees it: which keys to scan, and at which of them a cell counts.
 *
 * @param criteria for each of the index's first fields, the values that one condition allows
 * @param rest the conditions that the keys say nothing about
 */
record IndexConditions(EntryLayout layout, List<List<Criterion>> criteria, List<Filter> rest) {
  /** Lists of values multiply. Past this many ranges, further fields only filter what is read. */
  private static final int MAX_RANGES = 4096;

  /**
   * Where a hit stands in the order of whole values.
   *
   * @param key the key of its entry, or what that would be if the cell had few combinations
   * @param values the same with nothing cut off, which gives the order
   * @param ties if a value is cut, the keys that agree with {@code key} up to the first cut
   */
  record Rank(CellKey key, CellKey values, @Nullable KeyRange ties) {}

  /** Takes the narrowest condition on each field, up to the first field that has none. */
  static IndexConditions of(IndexDefinition definition, Filter where) {
    List<Filter> rest = new ArrayList<>(where.conjuncts());
    List<List<Criterion>> criteria = new ArrayList<>();
    for (String field : definition.fields()) {
      FieldPath path = FieldPath.verbatim(field);
      Filter.Field best = null;
      for (Filter part : rest) {
        if (part instanceof Filter.Field on
            && on.path().equals(path)
            && (best == null || breadth(on.test()) < breadth(best.test()))) {
          best = on;
        }
      }
      List<Criterion> allowed = best == null ? null : Criterion.of(best.test());
      if (allowed == null) {
        break;
      }
      rest.remove(best);
      criteria.add(allowed);
    }
    return new IndexConditions(new EntryLayout(definition), criteria, rest);
  }

  /** The lower, the fewer values are likely to pass. */
  static int breadth(Filter.ValueTest test) {
    return switch (test) {
      case Filter.In(var keys) -> keys.size();
      case Filter.Range _ -> Integer.MAX_VALUE - 2;
      case Filter.Exists _ -> Integer.MAX_VALUE - 1;
      case Filter.Contains _ -> Integer.MAX_VALUE;
    };
  }

  /** Whether the index has every cell that matches, within {@link #ranges}. */
  boolean usable() {
    return !criteria.isEmpty()
        && (layout.definition().ranged() || Criterion.allEqualities(criteria.getFirst()));
  }

  /** How many of the first fields are held to single values, or to lists of them. */
  int equalities() {
    return (int) criteria.stream().takeWhile(Criterion::allEqualities).count();
  }

  /** Whether the hits come in the order of a path. */
  boolean orderedBy(FieldPath path) {
    List<String> fields = layout.definition().fields();
    for (int field = 0; field < fields.size(); field++) {
      if (FieldPath.verbatim(fields.get(field)).equals(path)) {
        return fixed(field) || field > 0 || layout.definition().ranged();
      }
      if (!fixed(field)) {
        return false;
      }
    }
    return false;
  }

  /** Whether the entries that are scanned could lie in another order than their whole values. */
  boolean mayNeedSorting() {
    return layout.definition().fields().size() > 1 || (layout.definition().ranged() && !fixed(0));
  }

  /** Whether all hits have the same value of this field. */
  private boolean fixed(int field) {
    return field < criteria.size()
        && criteria.get(field).size() <= 1
        && Criterion.allEqualities(criteria.get(field));
  }

  /** In the order of a scan. */
  List<KeyRange> ranges(boolean descending) {
    return descending ? ranges().reversed() : ranges();
  }

  /** Ascending and disjoint. They hold the {@link #place} of every cell that matches. */
  List<KeyRange> ranges() {
    List<KeyRange> ranges = new ArrayList<>();
    List<KeyRange> rows = rowRanges();
    for (Criterion first : criteria.getFirst()) {
      if (first.equality()) {
        Bytes token = layout.part(0, first.from());
        rows.forEach(
            row -> ranges.add(rows(token, row.from().row(), requireNonNull(row.to()).row())));
      } else {
        ranges.add(
            KeyRange.of(
                new TokenRange(layout.floor(0, first.from()), layout.ceiling(0, first.to()))));
      }
    }
    // Values that share a hash give the same range.
    return ranges.stream()
        .filter(range -> !range.isEmpty())
        .distinct()
        .sorted(Comparator.comparing(KeyRange::from))
        .toList();
  }

  /**
   * The first of a live cell's matching entries that a scan meets, or null if it has none. Only
   * that one counts as a hit, so pages need no memory of each other to give the cell once.
   */
  @Nullable CellKey place(FieldSampler.Sampled sampled, boolean descending) {
    Bytes token = Bytes.EMPTY;
    Bytes row = EntryLayout.ROW_START;
    for (int field = 0; field < layout.definition().fields().size(); field++) {
      Bytes part = first(sampled, field, descending, true);
      if (part == null && field < criteria.size()) {
        return null;
      } else if (field == 0) {
        token = requireNonNull(part);
      } else {
        row = SortKeys.join(row, part == null ? SortKeys.MISSING : part);
      }
    }
    return new CellKey(
        token, layout.wide(sampled) ? EntryLayout.WIDE : row, sampled.cell.key().row());
  }

  /** The cell must have a {@link #place}. */
  Rank rank(FieldSampler.Sampled sampled, boolean descending) {
    Bytes column = sampled.cell.key().row();
    CellKey key = new CellKey(Bytes.EMPTY, EntryLayout.ROW_START, column);
    CellKey values = key;
    KeyRange ties = null;
    for (int field = 0; field < layout.definition().fields().size(); field++) {
      Bytes part = requireNonNullElse(first(sampled, field, descending, true), SortKeys.MISSING);
      Bytes value = requireNonNullElse(first(sampled, field, descending, false), SortKeys.MISSING);
      boolean cut = layout.cuts(field, value) && !fixed(field);
      if (cut && ties == null) {
        Bytes kept = layout.floor(field, value);
        ties = new KeyRange(bound(key, field, kept), bound(key, field, SortKeys.above(kept)));
      }
      key = extended(key, field, part);
      values = extended(values, field, cut ? value : part);
    }
    return new Rank(key, values, ties);
  }

  private static CellKey extended(CellKey key, int field, Bytes part) {
    return field == 0
        ? new CellKey(part, key.row(), key.column())
        : new CellKey(key.token(), SortKeys.join(key.row(), part), key.column());
  }

  /** The least key that has the earlier fields of another, and then these bytes. */
  private static CellKey bound(CellKey earlier, int field, Bytes start) {
    return field == 0
        ? CellKey.first(start)
        : new CellKey(earlier.token(), SortKeys.join(earlier.row(), start), Bytes.EMPTY);
  }

  /** The first of a field's matching values, or of their parts in keys. */
  private @Nullable Bytes first(
      FieldSampler.Sampled sampled, int field, boolean descending, boolean asParts) {
    @Nullable Bytes[] best = {null};
    sampled.forEach(
        layout.definition().fields().get(field),
        value -> {
          if (field >= criteria.size() || Criterion.anyHas(criteria.get(field), value)) {
            Bytes part = asParts ? layout.part(field, value) : value;
            Bytes known = best[0];
            if (known == null || (part.compareTo(known) < 0) != descending) {
              best[0] = part;
            }
          }
        });
    return best[0];
  }

  /** The rows to scan under any one token, as ranges with an empty token. */
  private List<KeyRange> rowRanges() {
    List<Bytes> prefixes = List.of(EntryLayout.ROW_START);
    Criterion range = null;
    int field = 1;
    for (; field < criteria.size(); field++) {
      List<Criterion> allowed = criteria.get(field);
      if (!Criterion.allEqualities(allowed)) {
        range = allowed.getFirst();
        break;
      }
      if (allowed.size() > 1
          && (long) criteria.getFirst().size() * prefixes.size() * allowed.size() > MAX_RANGES) {
        break;
      }
      List<Bytes> longer = new ArrayList<>();
      for (Criterion value : allowed) {
        Bytes part = layout.part(field, value.from());
        prefixes.forEach(prefix -> longer.add(SortKeys.join(prefix, part)));
      }
      prefixes = longer;
    }
    if (field == 1 && range == null) {
      return List.of(rows(Bytes.EMPTY, Bytes.EMPTY, EntryLayout.WIDE.successor()));
    }
    List<KeyRange> rows = new ArrayList<>(List.of(KeyRange.row(Bytes.EMPTY, EntryLayout.WIDE)));
    for (Bytes prefix : prefixes) {
      rows.add(
          range == null
              ? rows(Bytes.EMPTY, prefix, SortKeys.above(prefix))
              : rows(
                  Bytes.EMPTY,
                  SortKeys.join(prefix, layout.floor(field, range.from())),
                  SortKeys.join(prefix, layout.ceiling(field, range.to()))));
    }
    return rows;
  }

  private static KeyRange rows(Bytes token, Bytes from, Bytes to) {
    return new KeyRange(new CellKey(token, from, Bytes.EMPTY), new CellKey(token, to, Bytes.EMPTY));
  }
}
