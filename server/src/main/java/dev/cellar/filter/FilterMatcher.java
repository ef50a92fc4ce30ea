package dev.cellar.filter;

import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import dev.cellar.util.Substring;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Evaluates a {@link Filter} on stored bodies. One pass over a body finds which of the filter's
 * fields pass their tests, and the connectives then combine those answers.
 *
 * <p>Make one for a query and use it for every cell. Threads may share it.
 */
public final class FilterMatcher {
  /** The {@link WorkLimit} for trying one value on one test, beside the value's bytes. */
  private static final int TRY_COST = 32;

  /**
   * The test of one {@link Filter.Field}.
   *
   * @param index its place among the answers
   * @param kinds those that can pass it, so that other values need no key
   */
  private record Leaf(int index, long kinds, Predicate<Bytes> passes) {}

  /** A filter's answer for a body, given which of its fields passed. */
  private interface Verdict {
    boolean test(boolean[] passed, JsonSlice body, WorkLimit work);
  }

  private final FieldExtractor extractor;
  private final Leaf[][] leavesByPath;
  private final Verdict verdict;
  private final RequiredText required;
  private int leafCount;

  public FilterMatcher(Filter filter) {
    Map<FieldPath, List<Leaf>> leaves = new LinkedHashMap<>();
    verdict = compile(filter, leaves);
    required = new RequiredText(filter);
    extractor = new FieldExtractor(List.copyOf(leaves.keySet()));
    leavesByPath =
        leaves.values().stream().map(it -> it.toArray(Leaf[]::new)).toArray(Leaf[][]::new);
  }

  /** For the condition of one write, whose work includes making the matcher. */
  public static boolean matchesOnce(Filter filter, Bytes body, WorkLimit work) {
    work.spend(16 * filter.bytes());
    return new FilterMatcher(filter).matches(JsonSlice.of(body), work);
  }

  /** The body must be valid JSON, as every stored one is. */
  public boolean matches(Bytes body) {
    return required.mayBeIn(body) && matches(JsonSlice.of(body), WorkLimit.none());
  }

  public boolean matches(JsonSlice body, WorkLimit work) {
    boolean[] passed = new boolean[leafCount];
    if (leafCount > 0) {
      extractor.extract(
          body,
          work,
          (path, found, _) -> {
            work.spend(found.length());
            found.flatten(value -> test(leavesByPath[path], value, passed, work));
          });
    }
    return verdict.test(passed, body, work);
  }

  private static void test(Leaf[] leaves, JsonSlice value, boolean[] passed, WorkLimit work) {
    long kind = value.kind().bit();
    Bytes key = null;
    work.spend(leaves.length);
    for (Leaf leaf : leaves) {
      if (passed[leaf.index] || (leaf.kinds & kind) == 0) {
        continue;
      }
      if (leaf.kinds == -1) {
        passed[leaf.index] = true;
        continue;
      }
      if (key == null) {
        work.spend(SortKeys.cost(value));
        key = SortKeys.of(value);
      }
      work.spend(TRY_COST + key.length());
      passed[leaf.index] = leaf.passes.test(key);
    }
  }

  private Verdict compile(Filter filter, Map<FieldPath, List<Leaf>> leaves) {
    return switch (filter) {
      case Filter.And(var parts) -> combine(parts, false, leaves);
      case Filter.Or(var parts) -> combine(parts, true, leaves);
      case Filter.Not(var part) -> {
        Verdict inner = compile(part, leaves);
        yield (passed, body, work) -> !inner.test(passed, body, work);
      }
      case Filter.Item(var test) -> (_, body, work) -> test.passes(body, work);
      case Filter.Field(var path, var test) -> {
        int index = leafCount++;
        leaves.computeIfAbsent(path, _ -> new ArrayList<>()).add(leaf(index, test));
        yield (passed, _, _) -> passed[index];
      }
    };
  }

  /** The first part whose answer is {@code decisive} settles it. */
  private Verdict combine(List<Filter> parts, boolean decisive, Map<FieldPath, List<Leaf>> leaves) {
    List<Verdict> compiled = new ArrayList<>();
    parts.forEach(part -> compiled.add(compile(part, leaves)));
    return (passed, body, work) -> {
      for (int i = 0; i < compiled.size(); i++) {
        if (compiled.get(i).test(passed, body, work) == decisive) {
          return decisive;
        }
      }
      return !decisive;
    };
  }

  private static Leaf leaf(int index, Filter.ValueTest test) {
    return switch (test) {
      case Filter.In(var keys) ->
          new Leaf(
              index,
              keys.stream().mapToLong(SortKeys.Kind::bitOf).reduce(0, (a, b) -> a | b),
              key -> Collections.binarySearch(keys, key) >= 0);
      case Filter.Range(var from, var to) ->
          new Leaf(
              index,
              SortKeys.Kind.bitOf(from),
              key -> from.compareTo(key) <= 0 && key.compareTo(to) < 0);
      case Filter.Contains(var key) -> {
        // A string's bytes lie between the first and the last of its key.
        Substring part = new Substring(key.array(), 1, key.length() - 1);
        yield new Leaf(
            index, SortKeys.Kind.STRING.bit(), it -> part.occursIn(it.array(), 1, it.length() - 1));
      }
      case Filter.Exists _ -> new Leaf(index, -1, _ -> true);
    };
  }
}
