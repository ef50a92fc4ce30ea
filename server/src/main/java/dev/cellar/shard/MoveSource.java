package dev.cellar.shard;

import dev.cellar.catalog.Move;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Remembered;
import dev.cellar.cell.RequestId;
import dev.cellar.raft.Message;
import dev.cellar.storage.RequestTable;
import dev.cellar.storage.Sql;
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
  public enum Stand {
    UNDER_WAY,
    MOVED,
    ABORTED
  }

  /** Asks any replica of the source for what a partition holds after a position. */
  record Export(Move move, long after) implements Message.Query<Page> {
    Page run(Replica replica) {
      return replica.readAsIs(view -> {
        // From the move's beginning nothing is purged, so a replica that has seen it will do.
        Part part =
            new MoveSource(move)
                .leaving(view.state())
                .orElseThrow(() ->
                    CellarException.unavailable("this replica has not begun move " + move.id()));
        Changes changes =
            Changes.read(view, move.datastore(), part, after, _ -> true, PAGE_ROWS, PAGE_BYTES);
        return after >= part.extent().lastPosition()
            ? new Page(changes, List.of(), part)
            : view.query(move.datastore(), reader -> withRequests(reader.sql(), part, changes));
      });
    }

    /** Adds the requests of the same positions, and shortens the page if they are too many. */
    private Page withRequests(Sql sql, Part part, Changes changes) throws SQLException {
      List<Remembered> requests = new ArrayList<>();
      long reached = changes.through();
      for (Part.Segment segment :
          part.segments().stream().filter(it -> it.lastPosition() > after).toList()) {
        for (RequestId.Lifetime lifetime : RequestId.Lifetime.values()) {
          List<Remembered> filed =
              RequestTable.filed(
                  sql,
                  lifetime,
                  segment.partition(),
                  after,
                  Math.min(reached, segment.lastPosition()),
                  PAGE_ROWS);
          requests.addAll(filed);
          reached = filed.size() == PAGE_ROWS ? filed.getLast().position() : reached;
        }
      }
      long through = reached;
      return new Page(
          new Changes(
              changes.cells().stream().filter(cell -> cell.position() <= through).toList(),
              through,
              changes.complete() && through == changes.through()),
          requests.stream()
              .filter(it -> it.position() <= through && part.range().contains(it.token()))
              .toList(),
          part);
    }
  }

  /** Changes, the requests that made them, and the partition's record at the end of its changes. */
  record Page(Changes changes, List<Remembered> requests, Part part) {}

  /** The partition, while this move is taking it away. */
  public Optional<Part> leaving(ShardState state) {
    return part(state)
        .filter(part ->
            part.leaving()
                && part.transfer().move() == move.id()
                && part.status() != Part.Status.RELEASED);
  }

  /** Holds back splits and purges, so that a copy can be staged. */
  public Stand begin(Draft draft) {
    if (!draft.state().past().ended(move.id()) && leaving(draft.state()).isEmpty()) {
      Part part =
          part(draft.state())
              .filter(Part::settled)
              .orElseThrow(() ->
                  CellarException.refused(
                      "partition " + move.partition() + " is not at rest on " + move.from()));
      set(draft, part, Part.Status.OWNED);
    }
    return stand(draft.state());
  }

  /** Stops the partition's writes and strong reads. */
  public Stand fence(Draft draft) {
    leaving(draft.state())
        .filter(part -> part.status() == Part.Status.OWNED)
        .ifPresent(part -> set(draft, part, Part.Status.FENCED));
    return stand(draft.state());
  }

  /** Gives the partition up. The target must have committed that it owns it. */
  public Stand release(Draft draft) {
    leaving(draft.state())
        .ifPresent(part -> {
          set(draft, part, Part.Status.RELEASED);
          draft.emit(new Effect.EndMove(move.id()));
        });
    return stand(draft.state());
  }

  /**
   * Owns a released partition again, whose rows stay until the map names the target. The target
   * must have answered that it lost the take-over.
   */
  public Stand takeBack(Draft draft) {
    part(draft.state())
        .filter(
            part -> part.status() == Part.Status.RELEASED && part.transfer().move() == move.id())
        .ifPresent(part ->
            draft.emit(
                new Effect.SetPart(
                    move.datastore(), part.in(Part.Status.OWNED, Part.Transfer.NONE))));
    return stand(draft.state());
  }

  /** Ends the move. A fenced partition stays so unless the target has abandoned the move. */
  public Stand abort(Draft draft, boolean targetAbandoned) {
    Optional<Part> leaving = leaving(draft.state());
    boolean fenced = leaving.filter(part -> part.status() == Part.Status.FENCED).isPresent();
    boolean ended = ended(draft.state());
    if (!ended && !holds(draft.state())) {
      // It never began here. Recorded as ended, it would pass for a move that took place.
      return Stand.ABORTED;
    }
    if (!ended && (targetAbandoned || !fenced)) {
      leaving.ifPresent(part ->
          draft.emit(
              new Effect.SetPart(
                  move.datastore(), part.in(Part.Status.OWNED, Part.Transfer.NONE))));
      draft.emit(new Effect.EndMove(move.id()));
    }
    return stand(draft.state());
  }

  private Stand stand(ShardState state) {
    if (!ended(state)) {
      return Stand.UNDER_WAY;
    }
    return holds(state) ? Stand.ABORTED : Stand.MOVED;
  }

  /** All old ids count as ended, but a slow move may outlast thousands of later ones. */
  private boolean ended(ShardState state) {
    return state.past().ended(move.id()) && leaving(state).isEmpty();
  }

  private boolean holds(ShardState state) {
    return part(state).filter(part -> part.status() != Part.Status.RELEASED).isPresent();
  }

  private Optional<Part> part(ShardState state) {
    return state.holding(move.datastore()).part(move.partition());
  }

  private void set(Draft draft, Part part, Part.Status status) {
    draft.emit(
        new Effect.SetPart(
            move.datastore(), part.in(status, new Part.Transfer(move.id(), move.to()))));
  }
}
