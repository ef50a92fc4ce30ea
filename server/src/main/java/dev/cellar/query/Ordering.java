package dev.cellar.query;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The order of {@code orderBy}, which is that of an index: a missing field comes first, and an
 * array counts as the first of its elements that meets the query's condition on that field.
 *
 * @param condition an equality or a range, or null
 */
record Ordering(FieldPath path, boolean descending, Filter.@Nullable ValueTest condition) {
  /** A cursor must hold the value. */
  static final int MAX_VALUE_BYTES = 64 << 10;

  /** A cell's place in the order. The value is a {@link SortKeys sort key}. */
  record Rank(Bytes value, CellKey key) {}

  static Ordering of(FieldPath path, boolean descending, Filter where) {
    for (Filter part : where.conjuncts()) {
      if (part instanceof Filter.Field(var field, var test)
          && field.equals(path)
          && (test instanceof Filter.In || test instanceof Filter.Range)) {
        return new Ordering(path, descending, test);
      }
    }
    return new Ordering(path, descending, null);
  }

  Comparator<Rank> comparator() {
    Comparator<Rank> ascending =
        Comparator.comparing(Rank::value)
            .thenComparing(rank -> rank.key().row())
            .thenComparing(rank -> rank.key().column());
    return descending ? ascending.reversed() : ascending;
  }

  /** Make one for a query, and use it for every cell. */
  Function<CellVersion, Rank> ranker() {
    FieldExtractor extractor = new FieldExtractor(List.of(path));
    return cell -> {
      Bytes[] first = {SortKeys.MISSING};
      extractor.extract(
          JsonSlice.of(requireNonNull(cell.body())),
          (_, found, _) -> found.flatten(value -> first[0] = first(first[0], SortKeys.of(value))));
      if (first[0].length() > MAX_VALUE_BYTES) {
        throw new ProblemException(
            ErrorCode.TOO_LARGE,
            "orderBy sorts values of up to %d bytes, and '%s' is longer in row '%s'"
                .formatted(MAX_VALUE_BYTES, path, cell.key().row().text()));
      }
      return new Rank(first[0], cell.key());
    };
  }

  private Bytes first(Bytes known, Bytes value) {
    boolean earlier = known.equals(SortKeys.MISSING) || (value.compareTo(known) < 0) != descending;
    return earlier && meetsCondition(value) ? value : known;
  }

  private boolean meetsCondition(Bytes value) {
    return switch (condition) {
      case Filter.In(var keys) -> Collections.binarySearch(keys, value) >= 0;
      case Filter.Range(var from, var to) -> from.compareTo(value) <= 0 && value.compareTo(to) < 0;
      case null, default -> true;
    };
  }
}
