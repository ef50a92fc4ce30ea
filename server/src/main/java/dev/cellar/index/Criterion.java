package dev.cellar.index;

import dev.cellar.filter.Filter;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Some values of one field: the {@link SortKeys} from {@code from} up to but excluding {@code to}.
 * Users' cursors hold a digest of its encoding.
 *
 * @param equality whether {@code from} is the only such value
 */
record Criterion(Bytes from, Bytes to, boolean equality) {
  private static final Criterion ANY =
      new Criterion(SortKeys.above(SortKeys.MISSING), EntryLayout.WIDE, false);

  /** The values that pass a test, ascending. Null if they do not lie in ranges. */
  static @Nullable List<Criterion> of(Filter.ValueTest test) {
    return switch (test) {
      case Filter.In(var keys) ->
          keys.stream().map(key -> new Criterion(key, SortKeys.above(key), true)).toList();
      case Filter.Range(var from, var to) -> List.of(new Criterion(from, to, false));
      case Filter.Exists _ -> List.of(ANY);
      case Filter.Contains _ -> null;
    };
  }

  /** Whether a value lies in one of some ascending criteria. */
  static boolean anyHas(List<Criterion> criteria, Bytes value) {
    int low = 0;
    for (int high = criteria.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (criteria.get(middle).to.compareTo(value) <= 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < criteria.size() && criteria.get(low).from.compareTo(value) <= 0;
  }

  static boolean allEqualities(List<Criterion> criteria) {
    return criteria.isEmpty() || criteria.getFirst().equality;
  }
}
