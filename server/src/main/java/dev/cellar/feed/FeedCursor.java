package dev.cellar.feed;

import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A reader's place in a datastore: token ranges with a position each. It names no partition and no
 * shard, so splits and moves leave it valid. The lists run in parallel, which keeps it short.
 *
 * @param tokens where each range begins; it ends where the next begins
 */
public record FeedCursor(
    long datastore, List<Bytes> tokens, List<Long> positions, List<Long> marks) {
  /**
   * The place in one range.
   *
   * @param after the last position read, or a marker of {@link FeedStart}
   * @param mark how far purging had gone when reading began at the oldest change, else 0
   */
  public record Span(TokenRange range, long after, long mark) {
    Span reaching(long position) {
      return new Span(range, position, position >= mark ? 0 : mark);
    }

    Span within(TokenRange other) {
      return new Span(range.intersect(other), after, mark);
    }
  }

  public static FeedCursor at(long datastore, FeedStart start) {
    return of(datastore, List.of(new Span(TokenRange.ALL, start.after(), 0)));
  }

  /** Together the spans must cover every token once. */
  static FeedCursor of(long datastore, List<Span> spans) {
    List<Span> joined = new ArrayList<>();
    for (Span span : spans.stream().sorted(Comparator.comparing(it -> it.range.from())).toList()) {
      if (joined.isEmpty()
          || joined.getLast().after != span.after
          || joined.getLast().mark != span.mark) {
        joined.add(span);
      }
    }
    return new FeedCursor(
        datastore,
        joined.stream().map(span -> span.range.from()).toList(),
        joined.stream().map(Span::after).toList(),
        joined.stream().map(Span::mark).toList());
  }

  /** Whether a value that was decoded from a user's text is a cursor at all. */
  public boolean wellFormed() {
    return !tokens.isEmpty()
        && tokens.getFirst().equals(Bytes.EMPTY)
        && positions.size() == tokens.size()
        && marks.size() == tokens.size();
  }

  /** The spans, cut to sorted ranges. */
  List<Span> within(List<TokenRange> ranges) {
    List<Span> all =
        IntStream.range(0, tokens.size())
            .mapToObj(i ->
                new Span(
                    new TokenRange(tokens.get(i), i + 1 < tokens.size() ? tokens.get(i + 1) : null),
                    positions.get(i),
                    marks.get(i)))
            .toList();
    return ranges.stream()
        .flatMap(range -> range.overlapping(all, Span::range).stream().map(it -> it.within(range)))
        .toList();
  }
}
