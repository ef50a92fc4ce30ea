package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.feed.AwaitFeed;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * On a shard's leader: tells waiting polls of partitions that have work. It only reads memory, so
 * waiting costs neither SQL nor log entries. An offer is only a hint, since {@link Leasing} checks
 * again.
 */
final class ReadyPartitions {
  /** An offer is not repeated for this long, so one commit wakes one poll. */
  private static final long RESERVED_MILLIS = 100;

  /** Waits, for a few seconds at most, for up to {@code max} partitions that have work. */
  @JsonTypeName("AwaitWork")
  record AwaitWork(long datastore, GroupDescriptor group, int max)
      implements Message.Query<List<Long>> {}

  /** Asks whether there is work right now, offered to others or not. */
  @JsonTypeName("ProbeWork")
  record ProbeWork(long datastore, GroupDescriptor group) implements Message.Query<Readiness> {}

  /** What a probe found. */
  enum Readiness {
    WORK,
    NOTHING,
    /** Some partition does not know the group, so the asker's catalog may be out of date. */
    UNKNOWN_GROUP
  }

  /** A partition in one state. Once it has been served, it can be offered again at once. */
  private record Reservation(long partition, String group, GroupNotes.Summary summary) {}

  private final Cache<Reservation, Deadline> reserved =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(1)).build();

  /** The partitions that have work, beginning with the one that has waited longest. */
  static List<PartitionState> ready(
      ShardState state, long datastore, GroupDescriptor group, long now) {
    return state.owned(datastore).stream()
        .filter(partition -> due(partition, group) <= now)
        .sorted(Comparator.comparingLong(partition -> summary(partition, group).next().servedAt()))
        .toList();
  }

  Readiness probe(ProbeWork probe, ShardReplica replica) {
    replica.requireLeading();
    ShardState state = replica.state();
    if (!ready(state, probe.datastore, probe.group, replica.estimatedClock()).isEmpty()) {
      return Readiness.WORK;
    }
    boolean known =
        state.holdings().containsKey(probe.datastore)
            && state.owned(probe.datastore).stream()
                .allMatch(partition -> GroupNotes.summary(partition, probe.group).isPresent());
    return known ? Readiness.NOTHING : Readiness.UNKNOWN_GROUP;
  }

  List<Long> await(AwaitWork wanted, ShardReplica replica) {
    replica.requireLeading();
    for (Deadline end = Deadline.inMillis(AwaitFeed.HOLD_MILLIS); !end.passed(); ) {
      ShardState state = replica.state();
      long now = replica.estimatedClock();
      List<PartitionState> ready = ready(state, wanted.datastore, wanted.group, now);
      List<Long> offered = new ArrayList<>();
      for (PartitionState partition : ready) {
        if (offered.size() < wanted.max && reserve(partition, wanted.group)) {
          offered.add(partition.id());
        }
      }
      if (!offered.isEmpty()) {
        return offered;
      }
      long millis =
          state.owned(wanted.datastore).stream()
              .mapToLong(partition -> due(partition, wanted.group))
              .map(due -> due <= now ? RESERVED_MILLIS : (due - now) / 1000 + 1)
              .reduce(end.nanosLeft() / 1_000_000 + 1, Math::min);
      AwaitFeed.awaitAny(replica, state, wanted.datastore, Deadline.inMillis(millis));
    }
    return List.of();
  }

  private boolean reserve(PartitionState partition, GroupDescriptor group) {
    Deadline mine = Deadline.inMillis(RESERVED_MILLIS);
    return mine.equals(
        reserved
            .asMap()
            .merge(
                new Reservation(partition.id(), group.name(), summary(partition, group)),
                mine,
                (held, _) -> held.passed() ? mine : held));
  }

  private static GroupNotes.Summary summary(PartitionState partition, GroupDescriptor group) {
    return GroupNotes.summary(partition, group).orElseThrow();
  }

  private static long due(PartitionState partition, GroupDescriptor group) {
    return GroupNotes.summary(partition, group).map(it -> it.due(partition)).orElse(Long.MAX_VALUE);
  }
}
