package dev.cellar.queue;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.consumer.Delays;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupNotes;
import dev.cellar.consumer.GroupProgress;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.QueueCells;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.retention.PurgeCandidates;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the messages that are acknowledged or discarded. That is not done with the
 * acknowledgement, since nothing may be deleted while a partition is being copied.
 *
 * <p>One sweep follows the frontier, and leaves what is still owed. A second goes over that part
 * again, so messages that wait for long keep no later ones on disk.
 */
final class Reclaimer {
  private static final long REST_MILLIS = 1000;
  private static final long BUSY_REST_MILLIS = 10;

  /** After a page of the second sweep that had nothing to delete. */
  private static final long FRUITLESS_REST_MILLIS = 200;

  private static final String NOTE = "reclaimed";
  private static final int PAGE_ROWS = 1000;

  /** A cell has more than two versions only if its deduplication id was used on several days. */
  private static final int MAX_VERSIONS = 8;

  /**
   * How far reclaiming has got.
   *
   * @param through where the first sweep is
   * @param floor where the next round of the second sweep begins
   * @param stamp that of the group when the last round began. The next begins once it differs.
   * @param again where the round under way is, or null
   */
  private record Mark(
      long through, long floor, @JsonProperty("asides") long stamp, @Nullable Long again) {}

  /** One page of a sweep. */
  private record Swept(List<CellVersion> done, long through, boolean last) {}

  private Reclaimer() {}

  /** Reclaims a page or two of each partition, and gives the rest until the next step. */
  static long step(ShardReplica replica, List<DatastoreDescriptor> queues) {
    long rest = REST_MILLIS;
    for (DatastoreDescriptor datastore : queues) {
      for (GroupTarget queue : GroupTarget.allOf(datastore)) {
        for (PartitionState known : replica.state().owned(datastore.id())) {
          Optional<Sweep> sweep =
              replica.read(ReadConsistency.STALE, view -> plan(view, queue, known.range().from()));
          if (sweep.isPresent() && replica.submit(sweep.get())) {
            rest = Math.min(rest, sweep.get().restMillis);
          }
        }
      }
    }
    return rest;
  }

  /** No poll and no sweep will read the partition before this position again. */
  static long floor(PartitionState partition) {
    Mark mark = markOf(partition);
    return mark.again == null ? mark.floor : Math.min(mark.floor, mark.again);
  }

  private static Mark markOf(PartitionState partition) {
    PartitionNote note = partition.notes().get(NOTE);
    return note == null ? new Mark(0, 0, 0, null) : WireCodec.decode(note.value(), Mark.class);
  }

  /** A message that is done stays done, so this holds whatever consumers have done meanwhile. */
  private record Sweep(
      GroupTarget queue,
      PartitionState partition,
      List<CellVersion> done,
      Mark mark,
      long restMillis)
      implements ShardOperation<Boolean> {
    @Override
    public List<Lookup> lookups() {
      return Removal.lookups(queue.datastore().id(), done);
    }

    @Override
    public Boolean decide(DecisionContext context) {
      long datastore = queue.datastore().id();
      PartitionState current = context.owner(datastore, partition.range().from());
      if (current.id() != partition.id()
          || !current.transfer().equals(partition.transfer())
          || !Objects.equals(current.notes().get(NOTE), partition.notes().get(NOTE))
          || EraseRow.lastErasure(current) != EraseRow.lastErasure(partition)
          || othersHold(current, queue) < mark.through) {
        return false;
      }
      if (!done.isEmpty()) {
        context.emit(
            new Effect.Remove(
                datastore,
                partition.id(),
                done.stream().map(Slot::of).toList(),
                Removal.heads(context, datastore, done).stream().map(CellVersion::key).toList(),
                done.stream().mapToLong(CellVersion::position).max().orElseThrow(),
                done.stream().mapToLong(CellVersion::version).max().orElseThrow()));
      }
      PartitionNote note = new PartitionNote(Long.MAX_VALUE, WireCodec.encode(mark));
      context.emit(new Effect.SetNote(datastore, partition.id(), NOTE, note));
      return true;
    }
  }

  private static Optional<Sweep> plan(ReadView view, GroupTarget queue, Bytes token) {
    long datastore = queue.datastore().id();
    PartitionState partition = view.owner(datastore, token);
    GroupProgress progress = GroupNotes.progress(partition, queue.group()).orElse(null);
    Mark was = markOf(partition);
    long othersHold = othersHold(partition, queue);
    if (progress == null || !partition.settled() || othersHold < was.through) {
      return Optional.empty();
    }
    Map<Long, CellVersion> done = new TreeMap<>();
    long rest = REST_MILLIS;
    long floor = was.floor;
    long stamp = was.stamp;
    Long again = was.again;
    if (again == null && floor < was.through) {
      stamp = GroupNotes.stamp(partition, queue.group());
      if (stamp != was.stamp) {
        again = floor;
        floor = Math.min(was.through, progress.hold());
      }
    }
    if (again != null) {
      Swept page = page(view, datastore, partition, progress, again, was.through);
      page.done.forEach(cell -> done.put(cell.position(), cell));
      again = page.last ? null : page.through;
      rest = page.last ? rest : page.done.isEmpty() ? FRUITLESS_REST_MILLIS : BUSY_REST_MILLIS;
    }
    long through = was.through;
    long end =
        Math.min(Math.min(progress.frontier(), partition.extent().lastPosition()), othersHold);
    if (through < end) {
      Swept page = page(view, datastore, partition, progress, through, end);
      page.done.forEach(cell -> done.put(cell.position(), cell));
      floor = floor < through ? floor : Math.min(page.through, progress.hold());
      through = page.through;
      rest = page.last ? rest : BUSY_REST_MILLIS;
    }
    Mark mark = new Mark(through, floor, stamp, again);
    return mark.equals(was)
        ? Optional.empty()
        : Optional.of(new Sweep(queue, partition, List.copyOf(done.values()), mark, rest));
  }

  private static Swept page(
      ReadView view,
      long datastore,
      PartitionState partition,
      GroupProgress progress,
      long from,
      long end) {
    long after = Delays.of(partition).skip(from);
    PartitionState.Segment segment =
        partition.segments().stream()
            .filter(it -> after < it.lastPosition())
            .findFirst()
            .orElse(null);
    if (after >= end || segment == null) {
      return new Swept(List.of(), end, true);
    }
    long last = Math.min(end, segment.lastPosition());
    Predicate<CellVersion> owed = progress.owed();
    return view.query(
        datastore,
        reader -> {
          PurgeCandidates room = new PurgeCandidates(PAGE_ROWS);
          List<CellVersion> filed =
              reader.filedOutline(segment.partition(), after, last, PAGE_ROWS + 1).stream()
                  .takeWhile(room::take)
                  .toList();
          List<CellVersion> done =
              filed.stream()
                  .filter(cell -> partition.range().contains(cell.key().token()))
                  .filter(cell -> QueueCells.delivered(cell) && !owed.test(cell))
                  .toList();
          long through = room.whole() ? last : filed.getLast().position();
          return new Swept(withOlderVersions(reader, done, owed), through, through == end);
        });
  }

  /**
   * Deleting a version must uncover no older one. So it takes those along, such as the first of a
   * delayed message, and stays while one of them is owed.
   */
  private static List<CellVersion> withOlderVersions(
      CellReader reader, List<CellVersion> done, Predicate<CellVersion> owed) throws SQLException {
    List<CellVersion> all = new ArrayList<>();
    Map<CellKey, CellReader.Window> windows = new HashMap<>();
    for (CellVersion cell : done) {
      if (cell.version() == 1) {
        all.add(cell);
      } else {
        windows.put(cell.key(), new CellReader.Window(cell.key(), cell.version(), MAX_VERSIONS));
      }
    }
    for (List<CellVersion> versions : reader.oldest(List.copyOf(windows.values())).values()) {
      versions.stream().takeWhile(it -> QueueCells.waits(it) || !owed.test(it)).forEach(all::add);
    }
    return all;
  }

  /** Such as a backup's. The group's own hold would stop at the first message that waits. */
  private static long othersHold(PartitionState partition, GroupTarget queue) {
    return partition.notes().entrySet().stream()
        .filter(note -> !note.getKey().equals(GroupDescriptor.PREFIX + queue.group().name()))
        .mapToLong(note -> note.getValue().hold())
        .min()
        .orElse(Long.MAX_VALUE);
  }
}
