package dev.cellar.shard.retention;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Snapshot;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.List;

/**
 * What one partition keeps for listings that are under way, and which snapshots it can still show.
 * It is a note, so it goes with the partition through failovers, splits and moves.
 *
 * <p>Invariant: whatever purges a version raises {@code purged} in the same entry, and a read
 * checks that afterwards. So a hold only keeps cursors working, and no right answer depends on one.
 */
public record ListingHolds(Purged purged, List<Hold> holds) {
  private static final String NOTE = "listings";
  private static final ListingHolds NONE = new ListingHolds(Purged.NOTHING, List.of());

  /** Every read at a snapshot asks for the notes of all its partitions, which seldom change. */
  private static final LoadingCache<PartitionNote, ListingHolds> DECODED =
      Caffeine.newBuilder()
          .weakKeys()
          .executor(Runnable::run)
          .build(note -> WireCodec.decode(note.value(), ListingHolds.class));

  /** Snapshots from one time on stay whole until another. Many listings share one hold. */
  public record Hold(long from, long until) {
    boolean covers(Hold other) {
      return from <= other.from && until >= other.until;
    }
  }

  /**
   * Versions may be gone that were replaced by one time, or had expired by another.
   *
   * @param aged whole cells may be gone that were deleted by this time, under {@code keepFor}
   */
  public record Purged(long replaced, long expired, long aged) {
    public static final Purged NOTHING = new Purged(0, 0);

    public Purged(long replaced, long expired) {
      this(replaced, expired, 0);
    }

    public Purged and(Purged other) {
      return new Purged(
          Math.max(replaced, other.replaced),
          Math.max(expired, other.expired),
          Math.max(aged, other.aged));
    }

    /** At a named time, {@code keepVersions} is noticed cell by cell instead. */
    public boolean spares(Snapshot snapshot) {
      return expired <= snapshot.now()
          && aged <= snapshot.time()
          && (snapshot.named() || replaced <= snapshot.time());
    }
  }

  public static ListingHolds of(PartitionState partition) {
    PartitionNote note = partition.notes().get(NOTE);
    return note == null ? NONE : DECODED.get(note);
  }

  /** Purging may take what was replaced or had expired by this time. It is {@code now} at most. */
  public static long horizon(PartitionState partition, long now) {
    long horizon = now;
    for (Hold hold : of(partition).holds) {
      horizon = hold.until > now ? Math.min(horizon, hold.from) : horizon;
    }
    return horizon;
  }

  /** Refuses a snapshot that purging has passed. The state must be newer than the rows read. */
  public static void check(PartitionState partition, Snapshot snapshot) {
    if (!of(partition).purged.spares(snapshot)) {
      throw new ProblemException(
          ErrorCode.PURGED,
          "versions of the moment that this list shows have been purged since; start it again");
    }
  }

  /** Records a purge that is about to be emitted. False if a hold forbids it. */
  public static boolean passing(DecisionContext context, long datastore, long id, Purged more) {
    PartitionState partition = context.state().partition(datastore, id).orElseThrow();
    if (Math.max(Math.max(more.replaced, more.aged), more.expired)
        > horizon(partition, context.now())) {
      return false;
    }
    ListingHolds old = of(partition);
    old.change(context, datastore, id, new ListingHolds(old.purged.and(more), old.holds));
    return true;
  }

  public boolean covers(Hold wanted) {
    return holds.stream().anyMatch(hold -> hold.covers(wanted));
  }

  /** Adds a hold, and drops those that have lapsed or that it covers. */
  public static void hold(DecisionContext context, long datastore, PartitionState part, Hold hold) {
    ListingHolds old = of(part);
    if (!old.covers(hold)) {
      List<Hold> holds = new ArrayList<>(old.holds);
      holds.removeIf(it -> it.until <= context.now() || hold.covers(it));
      holds.add(hold);
      old.change(context, datastore, part.id(), new ListingHolds(old.purged, holds));
    }
  }

  /** Lets go of the snapshots before a time. */
  static void release(DecisionContext context, long datastore, PartitionState part, long time) {
    ListingHolds old = of(part);
    List<Hold> holds =
        old.holds.stream().map(it -> new Hold(Math.max(it.from, time), it.until)).toList();
    old.change(context, datastore, part.id(), new ListingHolds(old.purged, holds));
  }

  private void change(DecisionContext context, long datastore, long partition, ListingHolds next) {
    if (!equals(next)) {
      PartitionNote note = new PartitionNote(Long.MAX_VALUE, WireCodec.encode(next));
      context.emit(new Effect.SetNote(datastore, partition, NOTE, note));
    }
  }
}
