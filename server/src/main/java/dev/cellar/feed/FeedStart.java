package dev.cellar.feed;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Times;

/**
 * Where reading begins.
 *
 * @param after the position before the first change, or a marker that each shard resolves
 */
public record FeedStart(long after) {
  /** The oldest change that is retained. */
  public static final FeedStart OLDEST = new FeedStart(-1);

  /** The shard's committed clock. */
  public static final FeedStart NOW = new FeedStart(-2);

  public static FeedStart parse(String text) {
    if (text.equals("start") || text.equals("now")) {
      return text.equals("now") ? NOW : OLDEST;
    }
    try {
      return new FeedStart(Math.max(0, Times.parse("from", text) - 1));
    } catch (ProblemException _) {
      throw ProblemException.badRequest(
          "from must be start, now or an RFC 3339 time such as 2030-01-31T12:00:00Z, not '%s'"
              .formatted(text));
    }
  }

  public String text() {
    return after >= 0 ? Times.format(after + 1) : equals(NOW) ? "now" : "start";
  }

  public long position(long clock) {
    return equals(NOW) ? clock : Math.max(0, after);
  }
}
