package dev.cellar.queue;

import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.cellar.consumer.BlockedRow;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupNotes;
import dev.cellar.consumer.GroupProgress;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeCandidates;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Deletes a queue's acknowledged and discarded messages. That is not done with the acknowledgement,
 * since nothing may be deleted while a partition is being copied.
 */
record QueueReclaimer(ShardReplica replica, GroupTarget queue) {
  private static final String NOTE = "reclaimed";
  private static final int PAGE_ROWS = 1000;

  /**
   * How far it has got.
   *
   * @param through nothing up to here is left, except in rows that were blocked
   * @param floor where the earliest of those rows stood, or {@code through}
   * @param blocked a hash of where they all stood. Once it differs, reclaiming resumes at the
   *     floor.
   */
  private record Mark(long through, long floor, @JsonProperty("asides") long blocked) {
    static Mark of(long through, GroupProgress progress) {
      var hash = Hashing.xxh3_64().hashStream();
      progress.blocked().forEach(blockedRow -> hash.putLong(blockedRow.lane().after()));
      return new Mark(through, Math.min(through, progress.hold()), hash.getAsLong());
    }
  }

  /** A message that is done stays done, so this holds whatever consumers have done meanwhile. */
  private record Sweep(
      long datastore,
      PartitionState partition,
      List<CellVersion> done,
      Mark mark,
      String group,
      boolean cutShort)
      implements ShardOperation<Boolean> {
    @Override
    public List<Lookup> lookups() {
      return done.stream().map(it -> new Lookup(new CellRef(datastore, it.key()), null)).toList();
    }

    @Override
    public Boolean decide(DecisionContext context) {
      PartitionState current = context.owner(datastore, partition.range().from());
      if (current.id() != partition.id()
          || !current.transfer().equals(partition.transfer())
          || !Objects.equals(current.notes().get(NOTE), partition.notes().get(NOTE))
          || othersHold(current, group) < mark.through) {
        return false;
      }
      if (!done.isEmpty()) {
        List<CellKey> emptied =
            done.stream()
                .filter(cell ->
                    context
                        .head(datastore, cell.key())
                        .filter(latest -> latest.position() == cell.position())
                        .isPresent())
                .map(CellVersion::key)
                .toList();
        context.emit(
            new Effect.Remove(
                datastore,
                partition.id(),
                done.stream().map(Slot::of).toList(),
                emptied,
                done.getLast().position(),
                done.stream().mapToLong(CellVersion::version).max().orElseThrow()));
      }
      context.emit(
          new Effect.SetNote(
              datastore,
              partition.id(),
              NOTE,
              new PartitionNote(Long.MAX_VALUE, WireCodec.encode(mark))));
      return true;
    }
  }

  /** Reclaims one page of each partition, and says whether any has more. */
  boolean step() {
    boolean more = false;
    for (PartitionState known : replica.state().owned(queue.datastore().id())) {
      Optional<Sweep> sweep =
          replica.read(
              ReadConsistency.STALE,
              view -> plan(view, view.owner(queue.datastore().id(), known.range().from())));
      more |= sweep.isPresent() && replica.submit(sweep.get()) && sweep.get().cutShort();
    }
    return more;
  }

  private Optional<Sweep> plan(ReadView view, PartitionState partition) {
    GroupProgress progress = GroupNotes.progress(partition, queue.group()).orElse(null);
    if (progress == null || !partition.settled()) {
      return Optional.empty();
    }
    long after = resumeAfter(partition, progress);
    long end = Math.min(progress.main().after(), othersHold(partition, queue.group().name()));
    if (after >= end) {
      return Optional.empty();
    }
    PartitionState.Segment segment =
        partition.segments().stream()
            .filter(it -> after < it.lastPosition())
            .findFirst()
            .orElse(null);
    long datastore = queue.datastore().id();
    if (segment == null) {
      return Optional.empty();
    }
    long last = Math.min(end, segment.lastPosition());
    PurgeCandidates room = new PurgeCandidates(PAGE_ROWS);
    List<CellVersion> filed =
        view
            .query(
                datastore,
                reader -> reader.filedOutline(segment.partition(), after, last, PAGE_ROWS + 1))
            .stream()
            .takeWhile(room::take)
            .toList();
    Map<Bytes, Long> doneThrough =
        progress.blocked().stream()
            .collect(Collectors.toMap(BlockedRow::row, it -> it.lane().after()));
    List<CellVersion> done =
        filed.stream()
            .filter(cell -> partition.range().contains(cell.key().token()))
            .filter(cell -> cell.position() <= doneThrough.getOrDefault(cell.key().row(), end))
            .toList();
    boolean full = !room.whole();
    Mark mark = Mark.of(full ? filed.getLast().position() : last, progress);
    return Optional.of(new Sweep(datastore, partition, done, mark, queue.group().name(), full));
  }

  private static long resumeAfter(PartitionState partition, GroupProgress progress) {
    PartitionNote note = partition.notes().get(NOTE);
    if (note == null) {
      return 0;
    }
    Mark mark = WireCodec.decode(note.value(), Mark.class);
    return mark.blocked == Mark.of(mark.through, progress).blocked ? mark.through : mark.floor;
  }

  /** Such as a backup's. The group's own hold would stop at its first dead letter. */
  private static long othersHold(PartitionState partition, String group) {
    return partition.notes().entrySet().stream()
        .filter(note -> !note.getKey().equals(GroupDescriptor.PREFIX + group))
        .mapToLong(note -> note.getValue().hold())
        .min()
        .orElse(Long.MAX_VALUE);
  }
}
