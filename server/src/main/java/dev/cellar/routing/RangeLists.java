package dev.cellar.routing;

import dev.cellar.model.TokenRange;
import java.util.List;
import java.util.function.Function;

/** Arithmetic on lists that are sorted by disjoint token ranges. */
public final class RangeLists {
  private RangeLists() {}

  public static <T> List<T> overlapping(
      List<T> sorted, Function<T, TokenRange> rangeOf, TokenRange with) {
    return with.overlapping(sorted, rangeOf);
  }
}
