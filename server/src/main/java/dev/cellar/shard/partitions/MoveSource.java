package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Move;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.RequestRecord;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.PartitionState.Status;
import dev.cellar.shard.state.PartitionState.Transfer;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A move as the shard that gives the partition up decides it. Every step names the move and can be
 * repeated. The fence is lifted only once the target has committed that it will never take over.
 */
public record MoveSource(Move move) {
  private static final int PAGE_ROWS = 2000;
  private static final long PAGE_BYTES = 1 << 20;

  /** Where a move stands. */
  public enum MoveStatus {
    UNDER_WAY,
    MOVED,
    ABORTED
  }

  /** Asks any replica of the source for what a partition holds after a position. */
  @JsonTypeName("Export")
  public record Export(Move move, long after) implements Message.Query<Page> {
    public Page run(ShardReplica replica) {
      return replica.readAsIs(view -> {
        // From the move's beginning nothing is purged, so a replica that has seen it will do.
        PartitionState part =
            new MoveSource(move)
                .leaving(view.state())
                .orElseThrow(() ->
                    ProblemException.unavailable("this replica has not begun move " + move.id()));
        PartitionChanges changes =
            PartitionChanges.read(
                view, move.datastore(), part, after, _ -> true, PAGE_ROWS, PAGE_BYTES);
        return after >= part.extent().lastPosition()
            ? new Page(changes, List.of(), part)
            : view.query(move.datastore(), reader -> withRequests(reader.sql(), part, changes));
      });
    }

    /** Adds the requests of the same positions, and shortens the page if they are too many. */
    private Page withRequests(Sql sql, PartitionState part, PartitionChanges changes)
        throws SQLException {
      List<RequestRecord> requests = new ArrayList<>();
      long reached = changes.through();
      for (PartitionState.Segment segment :
          part.segments().stream().filter(it -> it.lastPosition() > after).toList()) {
        long last = Math.min(reached, segment.lastPosition());
        RequestTable.Filed filed = RequestTable.filed(sql, segment.partition(), after, last);
        requests.addAll(filed.records());
        reached = filed.through() < last ? filed.through() : reached;
      }
      long through = reached;

      requests.removeIf(it -> it.position() > through || !it.belongsTo(part.range()));
      List<CellVersion> cells =
          changes.cells().stream().filter(cell -> cell.position() <= through).toList();
      boolean complete = changes.complete() && through == changes.through();
      return new Page(new PartitionChanges(cells, through, complete), requests, part);
    }
  }

  /** Changes, the requests that made them, and the partition's record at the end of its changes. */
  public record Page(PartitionChanges changes, List<RequestRecord> requests, PartitionState part) {}

  /** The partition, while this move is taking it away. */
  public Optional<PartitionState> leaving(ShardState state) {
    return part(state)
        .filter(part ->
            part.leaving()
                && part.transfer().move() == move.id()
                && part.status() != Status.RELEASED);
  }

  /** Holds back splits and purges, so that a copy can be staged. */
  public MoveStatus begin(DecisionContext context) {
    if (!context.state().past().ended(move.id()) && leaving(context.state()).isEmpty()) {
      PartitionState part =
          part(context.state())
              .filter(PartitionState::settled)
              .orElseThrow(() ->
                  ProblemException.refused(
                      "partition " + move.partition() + " is not at rest on " + move.from()));
      set(context, part, Status.OWNED);
    }
    return status(context.state());
  }

  /** Stops the partition's writes and strong reads. */
  public MoveStatus fence(DecisionContext context) {
    leaving(context.state())
        .filter(part -> part.status() == Status.OWNED)
        .ifPresent(part -> {
          set(context, part, Status.FENCED);
          // The target's clock will pass this position, so times up to it can still be read here.
          context.advanceClock(context.nextPosition());
          context.emit(new Effect.Reach(move.datastore(), part.id(), context.now()));
        });
    return status(context.state());
  }

  /** Gives the partition up. The target must have committed that it owns it. */
  public MoveStatus release(DecisionContext context) {
    leaving(context.state())
        .ifPresent(part -> {
          set(context, part, Status.RELEASED);
          context.emit(new Effect.EndMove(move.id()));
        });
    return status(context.state());
  }

  /**
   * Owns a released partition again, whose rows stay until the map names the target. The target
   * must have answered that it lost the take-over.
   */
  public MoveStatus takeBack(DecisionContext context) {
    part(context.state())
        .filter(part -> part.status() == Status.RELEASED && part.transfer().move() == move.id())
        .ifPresent(part -> keep(context, part));
    return status(context.state());
  }

  /** Ends the move. A fenced partition stays so unless the target has abandoned the move. */
  public MoveStatus abort(DecisionContext context, boolean targetAbandoned) {
    Optional<PartitionState> leaving = leaving(context.state());
    boolean fenced = leaving.filter(part -> part.status() == Status.FENCED).isPresent();
    boolean ended = ended(context.state());
    if (!ended && !holds(context.state())) {
      // It never began here. Recorded as ended, it would pass for a move that took place.
      return MoveStatus.ABORTED;
    }
    if (!ended && (targetAbandoned || !fenced)) {
      leaving.ifPresent(part -> keep(context, part));
      context.emit(new Effect.EndMove(move.id()));
    }
    return status(context.state());
  }

  private MoveStatus status(ShardState state) {
    if (!ended(state)) {
      return MoveStatus.UNDER_WAY;
    }
    return holds(state) ? MoveStatus.ABORTED : MoveStatus.MOVED;
  }

  /** All old ids count as ended, but a slow move may outlast thousands of later ones. */
  private boolean ended(ShardState state) {
    return state.past().ended(move.id()) && leaving(state).isEmpty();
  }

  private boolean holds(ShardState state) {
    return part(state).filter(part -> part.status() != Status.RELEASED).isPresent();
  }

  private Optional<PartitionState> part(ShardState state) {
    return state.datastore(move.datastore()).part(move.partition());
  }

  private void keep(DecisionContext context, PartitionState part) {
    context.emit(new Effect.SetPart(move.datastore(), part.in(Status.OWNED, Transfer.NONE)));
  }

  private void set(DecisionContext context, PartitionState part, Status status) {
    context.emit(
        new Effect.SetPart(move.datastore(), part.in(status, new Transfer(move.id(), move.to()))));
  }
}
