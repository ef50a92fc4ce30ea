package dev.cellar.consumer;

import dev.cellar.feed.ChangeIds;
import java.util.Map;

/**
 * A batch that is out with a consumer. It has all that its lanes owe up to {@code through}.
 *
 * @param nonce what its receipt must show
 * @param partition where it was given. The children of a split keep it only for its deadline.
 * @param first the position of its first change
 * @param whole whether it holds every key, and has no lanes, as each lease did in format 1
 * @param delayed the positions of its messages that were delayed, by the positions in their ids
 */
record Lease(
    long nonce,
    long partition,
    long deadline,
    long first,
    long through,
    int count,
    boolean whole,
    Map<Long, Long> delayed) {
  /** At least the size that one has in a note, and the size of each entry of {@code delayed}. */
  static final int BYTES = 384;

  static final int DELAYED_BYTES = 32;

  Lease until(long time) {
    return new Lease(nonce, partition, time, first, through, count, whole, delayed);
  }

  /** The position of the change that an id names. */
  long position(String id) {
    long named = ChangeIds.position(id);
    return delayed.getOrDefault(named, named);
  }

  /** The position in the id of a message that was delayed, or else 0. */
  long sentAt(long position) {
    return delayed.entrySet().stream()
        .filter(it -> it.getValue() == position)
        .mapToLong(Map.Entry::getKey)
        .findAny()
        .orElse(0);
  }

  int bytes() {
    return BYTES + DELAYED_BYTES * delayed.size();
  }
}
