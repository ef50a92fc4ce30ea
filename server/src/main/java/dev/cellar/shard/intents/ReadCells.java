package dev.cellar.shard.intents;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.json.WorkLimit;
import dev.cellar.model.CellChange;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ClockAlignment;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads one shard's cells for a transaction that writes nothing, with no locks. If a second reading
 * of all the cells gives the same stamps as the first, they all held at one moment between the two.
 *
 * @param time for the second reading, the time of the transaction. The shard's clock must reach it,
 *     or a later write could fall before a version that was read, and a snapshot show that write
 *     alone.
 */
@JsonTypeName("ReadCells")
public record ReadCells(List<PlacedOp> ops, Round round, long time)
    implements Message.Query<ReadCells.Reading> {
  /** Which of the two readings to make. */
  public enum Round {
    FIRST,
    /** Only the stamps. */
    SECOND,
    /** For a transaction that has no other shard. */
    BOTH
  }

  /**
   * What changes whenever a cell does.
   *
   * @param position that of the latest version, even a tombstone, or 0 if there is none
   * @param purged where there is none, how far purging has got, which may have taken one
   * @param erased the same for erasures
   */
  public record Stamp(long position, boolean live, long purged, long erased) {}

  /**
   * What a shard has read.
   *
   * @param vote its time is that of the latest version. It is a {@link Vote.Yield} if the two
   *     readings of {@link Round#BOTH} differ.
   */
  public record Reading(Vote vote, List<Stamp> stamps, long clock) {}

  public Reading run(ShardReplica replica) {
    ClockAlignment.reach(replica, time);
    Reading reading = read(replica, round != Round.SECOND);
    if (round != Round.SECOND) {
      ops.forEach(it -> replica.traffic().record(replica.state(), it.datastore(), it.op().key()));
    }
    return round == Round.BOTH
            && reading.vote instanceof Vote.Yes
            && !read(replica, false).stamps.equals(reading.stamps)
        ? new Reading(new Vote.Yield(false), List.of(), 0)
        : reading;
  }

  private Reading read(ShardReplica replica, boolean first) {
    return replica.read(
        ReadConsistency.STRONG,
        view -> {
          view.owner(ops.getFirst().datastore(), ops.getFirst().op().key().token());
          if (!ops.stream().allMatch(it -> Share.owns(view.state(), it.cell()))) {
            return new Reading(new Vote.Parted(), List.of(), 0);
          }
          Map<CellRef, CellVersion> heads = heads(view);
          // The marks must span both readings: from before the first until after the second.
          ShardState marks = first ? view.state() : replica.state();
          List<Stamp> stamps = new ArrayList<>(ops.size());
          for (PlacedOp placed : ops) {
            view.awaitIntents(placed.datastore(), placed.op().key());
            stamps.add(stamp(view, marks, placed.cell(), heads.get(placed.cell())));
          }
          return new Reading(
              first ? answer(view, heads) : new Vote.Yes(0, List.of(), Vote.Sizes.NONE),
              stamps,
              view.state().clock());
        });
  }

  private Map<CellRef, CellVersion> heads(ReadView view) {
    Map<Long, List<CellKey>> keys = new HashMap<>();
    ops.forEach(
        it -> keys.computeIfAbsent(it.datastore(), _ -> new ArrayList<>()).add(it.op().key()));
    Map<CellRef, CellVersion> heads = new HashMap<>();
    keys.forEach((datastore, some) ->
        view.latest(datastore, some)
            .forEach((key, head) -> heads.put(new CellRef(datastore, key), head)));
    return heads;
  }

  private static Stamp stamp(
      ReadView view, ShardState marks, CellRef cell, @Nullable CellVersion head) {
    if (head != null) {
      return new Stamp(head.position(), view.live(head), 0, 0);
    }
    PartitionState part = marks.owner(cell.datastore(), cell.key().token(), ReadConsistency.STRONG);
    return new Stamp(0, false, part.extent().purgedThrough(), EraseRow.lastErasure(part));
  }

  private Vote answer(ReadView view, Map<CellRef, CellVersion> heads) {
    List<Outcome> outcomes = new ArrayList<>(ops.size());
    Vote.Sizes sizes = Vote.Sizes.NONE;
    long latest = heads.values().stream().mapToLong(CellVersion::time).max().orElse(0);
    long tested = 0;
    for (PlacedOp placed : ops) {
      CellOp op = placed.op();
      Optional<CellVersion> live = Optional.ofNullable(heads.get(placed.cell())).filter(view::live);

      int size = op.readsBody() ? live.map(CellVersion::size).orElse(0) : 0;
      boolean get = op.kind() == CellOp.Kind.GET;
      sizes = sizes.plus(new Vote.Sizes(0, get ? size : 0));
      tested += get ? 0 : size;
      if (sizes.excess().isPresent() || tested > DecisionContext.MAX_LOADED_BYTES) {
        Problem tooMuch =
            new Problem(
                ErrorCode.TOO_LARGE, "a transaction may test at most 32 MiB of stored bodies");
        return new Vote.No(placed.index(), sizes.excess().orElse(tooMuch));
      }
      live = live.map(cell -> op.readsBody() ? view.load(placed.datastore(), cell) : cell);
      if (get) {
        outcomes.add(live.<Outcome>map(Outcome.Found::new).orElse(Outcome.ABSENT));
      } else if (CellChange.decide(op, live, latest, 0, WorkLimit.ofWrite())
          instanceof CellChange.Refusal(var failed)) {
        return new Vote.No(placed.index(), failed.problem());
      } else {
        outcomes.add(new Outcome.Checked());
      }
    }
    return new Vote.Yes(latest, outcomes, sizes);
  }
}
