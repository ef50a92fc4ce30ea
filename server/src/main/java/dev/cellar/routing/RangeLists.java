package dev.cellar.routing;

import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Arithmetic on lists that are sorted by disjoint token ranges. */
public final class RangeLists {
  private RangeLists() {}

  public static <T> List<T> overlapping(
      List<T> sorted, Function<T, TokenRange> rangeOf, TokenRange with) {
    int first = 0;
    for (int end = sorted.size(); first < end; ) {
      int middle = (first + end) >>> 1;
      Bytes to = rangeOf.apply(sorted.get(middle)).to();
      if (to != null && to.compareTo(with.from()) <= 0) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return sorted.subList(first, sorted.size()).stream()
        .takeWhile(item -> rangeOf.apply(item).overlaps(with))
        .toList();
  }

  /** What is left of a range without the others. */
  static List<TokenRange> minus(TokenRange range, List<TokenRange> sorted) {
    List<TokenRange> left = new ArrayList<>();
    Bytes from = range.from();
    for (TokenRange gone : overlapping(sorted, it -> it, range)) {
      if (from.compareTo(gone.from()) < 0) {
        left.add(new TokenRange(from, gone.from()));
      }
      from = gone.to();
      if (from == null || !range.contains(from)) {
        return left;
      }
    }
    left.add(new TokenRange(from, range.to()));
    return left;
  }
}
