package dev.cellar.feed;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When a partition may next be handed out.
 *
 * @param servedAt when it last was; the one that has waited longest goes first
 * @param notBefore the end of a back-off
 * @param stalled whether a change should have been parked, but there was no room
 * @param settled the last few ends of leases, so that a repeated request gets the same answer
 */
record Turn(
    @Nullable Lease lease, long servedAt, long notBefore, boolean stalled, List<Long> settled) {
  static final Turn FIRST = new Turn(null, 0, 0, false, List.of());

  private static final int KEPT_SETTLED = 4;

  /** The time from which a poll may take the partition. */
  long due() {
    return lease == null ? notBefore : lease.deadline();
  }

  Turn leased(Lease given, long now) {
    return new Turn(given, now, 0, stalled, settled);
  }

  Turn free() {
    return new Turn(null, servedAt, 0, false, settled);
  }

  Turn resting(long until, boolean forLackOfRoom) {
    return new Turn(null, servedAt, until, forLackOfRoom, settled);
  }

  Turn remembering(long ending) {
    return new Turn(
        lease,
        servedAt,
        notBefore,
        stalled,
        Stream.concat(Stream.of(ending), settled.stream()).limit(KEPT_SETTLED).toList());
  }
}
