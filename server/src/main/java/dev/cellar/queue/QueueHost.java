package dev.cellar.queue;

import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.consumer.BlockedRow;
import dev.cellar.consumer.GroupDescriptor;
import dev.cellar.consumer.GroupNotes;
import dev.cellar.consumer.GroupProgress;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeCandidates;
import dev.cellar.shard.retention.Removal;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * A replica's share of queues: it takes messages, and as leader deletes those that are acknowledged
 * or discarded. That is not done with the acknowledgement, since nothing may be deleted while a
 * partition is being copied.
 */
public final class QueueHost {
  private static final long REST_MILLIS = 1000;
  private static final long BUSY_REST_MILLIS = 10;

  private static final String NOTE = "reclaimed";
  private static final int PAGE_ROWS = 1000;

  private QueueHost() {}

  /** Appends a message, unless its id has been seen. The body plays no part in that. */
  @JsonTypeName("SendMessage")
  record SendMessage(long datastore, CellKey key, Bytes body, RequestId id, long admitted)
      implements Message<Outcome.Written>, ShardOperation<Outcome.Written> {
    @Override
    public List<Lookup> lookups() {
      return List.of(new Lookup(new CellRef(datastore, key), id));
    }

    @Override
    public long bytes() {
      return 4096L + body.length();
    }

    @Override
    public Outcome.Written decide(DecisionContext context) {
      Optional<RequestRecord> first = context.firstResult(datastore, key, id);
      if (first.isPresent()) {
        return new Outcome.Written(first.get().version(), first.get().position(), true);
      }
      long version = context.head(datastore, key).map(CellVersion::version).orElse(0L) + 1;
      CellVersion cell = context.append(datastore, key, version, body, 0);
      context.emit(
          new Effect.Remember(
              new RequestRecord(
                  id.digest(datastore, key),
                  id.lifetime(),
                  key.token(),
                  cell.partition(),
                  cell.position(),
                  version,
                  0)));
      return new Outcome.Written(version, cell.position(), false);
    }
  }

  /** Serves sends, and returns the loop that reclaims, for the caller to start and close. */
  public static Loop serve(ShardHost shard, ClusterDirectory directory) {
    shard.serve(SendMessage.class, (send, at) -> at.submit(send, send.admitted()));
    return new Loop(
        "queue reclaimer",
        new LeaderJob<>(
            shard::replica, ShardReplica::leading, at -> reclaim(at, directory.catalog())));
  }

  /** The usable queues, in order of name. */
  static List<GroupTarget> allIn(Catalog catalog) {
    return catalog.datastores().values().stream()
        .filter(datastore -> DatastoreNames.isQueue(datastore.name()) && datastore.usable())
        .flatMap(datastore -> GroupTarget.allOf(datastore).stream())
        .sorted(Comparator.comparing(GroupTarget::name))
        .toList();
  }

  /** Reclaims one page of each partition, and gives the rest until the next round. */
  private static long reclaim(ShardReplica replica, Catalog catalog) {
    boolean more = false;
    for (GroupTarget queue : allIn(catalog)) {
      for (PartitionState known : replica.state().owned(queue.datastore().id())) {
        Optional<Sweep> sweep =
            replica.read(ReadConsistency.STALE, view -> plan(view, queue, known.range().from()));
        more |= sweep.isPresent() && replica.submit(sweep.get()) && sweep.get().full();
      }
    }
    return more ? BUSY_REST_MILLIS : REST_MILLIS;
  }

  /**
   * How far reclaiming has got.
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
      GroupTarget queue, PartitionState partition, List<CellVersion> done, Mark mark, boolean full)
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
                done.getLast().position(),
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
    if (progress == null || !partition.settled()) {
      return Optional.empty();
    }
    long after = resumeAfter(partition, progress);
    long end = Math.min(progress.main().after(), othersHold(partition, queue));
    PartitionState.Segment segment =
        partition.segments().stream()
            .filter(it -> after < it.lastPosition())
            .findFirst()
            .orElse(null);
    if (after >= end || segment == null) {
      return Optional.empty();
    }
    long last = Math.min(end, segment.lastPosition());
    PurgeCandidates room = new PurgeCandidates(PAGE_ROWS);
    List<CellVersion> found =
        view.query(
            datastore, it -> it.filedOutline(segment.partition(), after, last, PAGE_ROWS + 1));
    List<CellVersion> filed = found.stream().takeWhile(room::take).toList();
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
    return Optional.of(new Sweep(queue, partition, done, mark, full));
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
  private static long othersHold(PartitionState partition, GroupTarget queue) {
    return partition.notes().entrySet().stream()
        .filter(note -> !note.getKey().equals(GroupDescriptor.PREFIX + queue.group().name()))
        .mapToLong(note -> note.getValue().hold())
        .min()
        .orElse(Long.MAX_VALUE);
  }
}
