package dev.cellar.consumer;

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
public record NextDelivery(
    @Nullable Lease lease, long servedAt, long notBefore, boolean stalled, List<Long> settled) {
  static final NextDelivery FIRST = new NextDelivery(null, 0, 0, false, List.of());

  private static final int KEPT_SETTLED = 4;

  /** The time from which a poll may take the partition. */
  long due() {
    return lease == null ? notBefore : lease.deadline();
  }

  NextDelivery leased(Lease given, long now) {
    return new NextDelivery(given, now, 0, stalled, settled);
  }

  NextDelivery free() {
    return new NextDelivery(null, servedAt, 0, false, settled);
  }

  NextDelivery backingOff(long until, boolean forLackOfRoom) {
    return new NextDelivery(null, servedAt, until, forLackOfRoom, settled);
  }

  NextDelivery remembering(long ending) {
    return new NextDelivery(
        lease,
        servedAt,
        notBefore,
        stalled,
        Stream.concat(Stream.of(ending), settled.stream()).limit(KEPT_SETTLED).toList());
  }
}
