package dev.cellar.queue;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.consumer.Delays;
import dev.cellar.consumer.QueueCells;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.PartitionState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * On a shard's leader: releases delayed messages when they are due, as {@link QueueCells}
 * describes. It keeps nothing durable, so after a failover, a split or a move it reads the
 * partition afresh.
 */
final class DelayTimer {
  private static final long REST_MILLIS = 100;
  private static final long IDLE_MILLIS = 500;
  private static final int PAGE_ROWS = 4000;
  private static final int RELEASED_AT_ONCE = 500;
  private static final long RELEASED_BYTES = 1 << 20;

  /** The entries in memory for all partitions together, at about 70 bytes each, and for one. */
  private static final int MAX_ENTRIES = 200_000;

  private static final int LEAST_ENTRIES = 64;

  /** A partition that has moved away and back may have changed meanwhile. */
  private record Stay(long partition, long move) {}

  private final Map<Stay, DelaySchedule> schedules = new HashMap<>();

  void reset() {
    schedules.clear();
  }

  /** Reads or releases one page in each partition, and gives the rest until the next step. */
  long step(ShardReplica replica, List<DatastoreDescriptor> queues) {
    long rest = queues.isEmpty() ? IDLE_MILLIS : REST_MILLIS;
    long busy = schedules.values().stream().filter(it -> !it.isEmpty()).count();
    Set<Stay> present = new HashSet<>();
    for (DatastoreDescriptor queue : queues) {
      for (PartitionState partition : replica.state().owned(queue.id())) {
        Stay stay = new Stay(partition.id(), partition.transfer().move());
        present.add(stay);
        DelaySchedule schedule = schedules.computeIfAbsent(stay, _ -> new DelaySchedule());
        boolean wasEmpty = schedule.isEmpty();
        // Its share shrinks as others fill, even if it has nothing more to read.
        int capacity = (int) Math.max(LEAST_ENTRIES, MAX_ENTRIES / (busy + (wasEmpty ? 1 : 0)));
        schedule.keepAtMost(capacity);
        if (partition.status() == PartitionState.Status.OWNED) {
          // Only once all is read are the first entries the partition's first.
          boolean more =
              !read(replica, queue, partition, schedule, capacity)
                  || release(replica, queue.id(), partition, schedule);
          busy += wasEmpty && !schedule.isEmpty() ? 1 : 0;
          long untilDue = (schedule.nextDue() - replica.estimatedClock()) / 1000 + 1;
          rest = more ? 0 : Math.min(rest, Math.max(1, untilDue));
        }
      }
    }
    schedules.keySet().retainAll(present);
    return rest;
  }

  /** Whether it has caught up with the partition. */
  private static boolean read(
      ShardReplica replica,
      DatastoreDescriptor queue,
      PartitionState partition,
      DelaySchedule schedule,
      int capacity) {
    long end = partition.extent().lastPosition();
    if (schedule.through() >= end) {
      return true;
    }
    PartitionChanges page =
        replica.read(
            ReadConsistency.STALE,
            view -> {
              view.owner(queue.id(), partition.range().from());
              return PartitionChanges.outline(
                  view, queue.id(), partition, schedule.through(), end, PAGE_ROWS);
            });
    schedule.read(page.cells(), Math.min(end, page.through()), capacity);
    List<Delays.Run> runs = schedule.takeRuns();
    if (!runs.isEmpty()) {
      replica.submit(context -> {
        PartitionState current = context.state().partition(queue.id(), partition.id()).orElse(null);
        if (current != null && current.status() == PartitionState.Status.OWNED) {
          Delays.of(current)
              .with(runs, Reclaimer.floor(current))
              .save(context, queue.id(), current);
        }
        return true;
      });
    }
    return schedule.through() >= end;
  }

  /** Whether any message was due. */
  private static boolean release(
      ShardReplica replica, long queue, PartitionState partition, DelaySchedule schedule) {
    List<DelaySchedule.Entry> due = schedule.due(replica.estimatedClock(), RELEASED_AT_ONCE);
    if (due.isEmpty()) {
      return false;
    }
    List<CellVersion> messages =
        replica.read(ReadConsistency.STALE, view -> load(view, queue, partition, due));
    int released =
        replica.submit(
            new PlannedOperation<>(
                Removal.lookups(queue, messages),
                256 + messages.stream().mapToLong(CellVersion::weight).sum(),
                context -> append(context, queue, partition, messages)));
    // Any that were not found are erased, or were released and reclaimed.
    if (released > 0) {
      long last = messages.get(released - 1).position();
      schedule.remove(
          due.subList(
              0, due.stream().map(DelaySchedule.Entry::position).toList().indexOf(last) + 1));
    } else if (messages.isEmpty()) {
      schedule.remove(due);
    }
    return true;
  }

  private static List<CellVersion> load(
      ReadView view, long queue, PartitionState partition, List<DelaySchedule.Entry> due) {
    view.owner(queue, partition.range().from());
    List<Long> positions = due.stream().map(DelaySchedule.Entry::position).toList();
    Map<Long, CellVersion> stored = view.at(queue, partition, positions);
    List<CellVersion> found =
        positions.stream().filter(stored::containsKey).map(stored::get).toList();
    return CellVersion.fitting(found, RELEASED_BYTES).stream()
        .map(it -> view.load(queue, it))
        .toList();
  }

  /**
   * How many of the messages it has dealt with. It stops at one that the clock has yet to reach.
   */
  private static int append(
      DecisionContext context, long queue, PartitionState partition, List<CellVersion> messages) {
    int count = 0;
    long late = 0;
    for (CellVersion message : messages) {
      if (QueueCells.dueAt(message) > context.now()) {
        break;
      }
      if (!Removal.heads(context, queue, List.of(message)).isEmpty()) {
        CellVersion due =
            context.append(queue, message.key(), message.version() + 1, message.body(), 0);
        late = Math.max(late, due.position() - message.position());
      }
      count++;
    }
    if (context.state().partition(queue, partition.id()).isEmpty()) {
      context.undo(); // It has split, and its children have schedules of their own.
      return 0;
    }
    PartitionState current = context.owner(queue, partition.range().from());
    Delays.of(current).lateBy(late).save(context, queue, current);
    return count;
  }
}
