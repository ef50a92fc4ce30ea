package dev.cellar.model;

import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The tokens from {@code from} up to but excluding {@code to}, which is null for "no end". */
public record TokenRange(Bytes from, @Nullable Bytes to) {
  public static final TokenRange ALL = new TokenRange(Bytes.EMPTY, null);

  /** Cuts the space of 64-bit tokens into equal ranges. */
  public static List<TokenRange> evenly(int count) {
    return IntStream.range(0, count).mapToObj(i -> share(i, count)).toList();
  }

  /** One of those ranges. */
  public static TokenRange share(int index, int count) {
    return piece(0, Long.divideUnsigned(-1L, count) + 1, index, count);
  }

  /** Cuts the space of keys so that those starting with ASCII digits and letters spread out. */
  public static List<TokenRange> overText(int count) {
    long width = ((long) ('z' + 1 - '0') << 56) / count;
    return IntStream.range(0, count)
        .mapToObj(i -> piece((long) '0' << 56, width, i, count))
        .toList();
  }

  private static TokenRange piece(long start, long width, int index, int count) {
    return new TokenRange(
        index == 0 ? Bytes.EMPTY : Bytes.ofLong(start + width * index),
        index == count - 1 ? null : Bytes.ofLong(start + width * (index + 1)));
  }

  /** Finds the item whose range holds the token, among items sorted by disjoint ranges. */
  public static <T> @Nullable T find(List<T> sorted, Function<T, TokenRange> rangeOf, Bytes token) {
    int at = firstEndingAfter(token, sorted, rangeOf);
    return at < sorted.size() && rangeOf.apply(sorted.get(at)).contains(token)
        ? sorted.get(at)
        : null;
  }

  /** The items that overlap this range, among items sorted by disjoint ranges. */
  public <T> List<T> overlapping(List<T> sorted, Function<T, TokenRange> rangeOf) {
    int first = firstEndingAfter(from, sorted, rangeOf);
    int end = first;
    while (end < sorted.size() && overlaps(rangeOf.apply(sorted.get(end)))) {
      end++;
    }
    return List.copyOf(sorted.subList(first, end));
  }

  /** Where the token is or would be, among items sorted by disjoint ranges. */
  public static <T> int firstEndingAfter(Bytes token, List<T> sorted, Function<T, TokenRange> of) {
    int first = 0;
    for (int end = sorted.size(); first < end; ) {
      int middle = (first + end) >>> 1;
      if (of.apply(sorted.get(middle)).endsAfter(token)) {
        end = middle;
      } else {
        first = middle + 1;
      }
    }
    return first;
  }

  /** What is left of this range without the others, which are sorted and disjoint. */
  public List<TokenRange> minus(List<TokenRange> others) {
    List<TokenRange> left = new ArrayList<>();
    Bytes start = from;
    for (TokenRange gone : overlapping(others, it -> it)) {
      if (start.compareTo(gone.from) < 0) {
        left.add(new TokenRange(start, gone.from));
      }
      start = gone.to;
      if (start == null || !contains(start)) {
        return left;
      }
    }
    left.add(new TokenRange(start, to));
    return left;
  }

  public boolean contains(Bytes token) {
    return from.compareTo(token) <= 0 && endsAfter(token);
  }

  public boolean overlaps(TokenRange other) {
    return endsAfter(other.from) && other.endsAfter(from);
  }

  /** The tokens in both ranges, which must overlap. */
  public TokenRange intersect(TokenRange other) {
    return new TokenRange(
        from.compareTo(other.from) >= 0 ? from : other.from,
        to != null && other.endsAfter(to) ? to : other.to);
  }

  /** Whether a cut at this token leaves tokens on both sides. */
  public boolean canSplitAt(Bytes token) {
    return contains(token) && !token.equals(from);
  }

  private boolean endsAfter(Bytes token) {
    return to == null || token.compareTo(to) < 0;
  }
}
