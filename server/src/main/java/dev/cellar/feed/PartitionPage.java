package dev.cellar.feed;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Some of the changes that were written to one partition, in order of position.
 *
 * @param through no change up to this position is left out; go on after it
 * @param end the position at which the partition was split, or {@link #OPEN}
 * @param clock the time of the shard that answered, or the earliest of several
 */
public record PartitionPage(List<FeedChange> changes, long through, long end, long clock) {
  public static final long OPEN = Long.MAX_VALUE;

  /** Whether the partition has no later changes so far. */
  public boolean caughtUp() {
    return through >= Math.min(end, clock);
  }

  /** The same without what follows a position. */
  public PartitionPage upTo(long position) {
    List<FeedChange> first = changes.stream().takeWhile(it -> it.position() <= position).toList();
    return new PartitionPage(first, Math.min(through, position), end, clock);
  }

  /** Joins the pages of two descendants, as far as both are whole, and within the limits. */
  public PartitionPage merge(PartitionPage other, int limit, long maxBytes) {
    List<FeedChange> all = new ArrayList<>(changes);
    all.addAll(other.changes);
    all.sort(Comparator.comparingLong(FeedChange::position));
    long whole = Math.min(through, other.through);
    long bytes = 0;
    for (int i = 0; i < all.size(); i++) {
      bytes += all.get(i).weight();
      if (i == limit || (i > 0 && bytes > maxBytes)) {
        whole = Math.min(whole, all.get(i).position() - 1);
        break;
      }
    }
    return new PartitionPage(all, whole, end, Math.min(clock, other.clock)).upTo(whole);
  }
}
