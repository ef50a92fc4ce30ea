package dev.cellar.shard.partitions;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Move;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestRecord;
import dev.cellar.model.TokenRange;
import dev.cellar.raft.GroupId;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.MoveSource.MoveStatus;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.PartitionState.Status;
import dev.cellar.shard.state.PartitionState.Transfer;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.Optional;

/** A move as the shard that takes the partition decides it. Every step can be repeated. */
public final class MoveTarget {
  private MoveTarget() {}

  /**
   * How far the target has got.
   *
   * @param bytes what the last step copied
   * @param level whether the last step reached the end of what its donor had
   */
  public record Progress(MoveStatus status, long position, long bytes, boolean level) {}

  /** Makes room for the copy. It waits until an earlier copy of those tokens has been deleted. */
  @JsonTypeName("Stage")
  public record Stage(Move move, DatastoreDefinition definition, TokenRange range)
      implements Message<Progress>, ShardOperation<Progress> {
    @Override
    public Progress decide(DecisionContext context) {
      if (arriving(context.state(), move).isEmpty() && !context.state().past().ended(move.id())) {
        new ConfigureDatastore(definition, List.of(), false).decide(context);
        if (context.state().datastore(move.datastore()).parts().stream()
            .anyMatch(part -> part.range().overlaps(range))) {
          throw ProblemException.unavailable(
              "an earlier copy of partition " + move.partition() + " is still being deleted");
        }
        set(context, move, PartitionState.empty(move.partition(), range), Status.STAGING);
      }
      return progress(context.state(), move, 0, false);
    }
  }

  /**
   * Copies the next page from a replica of the source. A page that ends a fenced partition makes
   * this shard its owner.
   */
  @JsonTypeName("Pull")
  public record Pull(Move move, String donor, GroupId source) implements Message<Progress> {
    public Progress run(ShardReplica replica, Rpc rpc) {
      Progress before =
          replica.read(ReadConsistency.STRONG, view -> progress(view.state(), move, 0, false));
      if (before.status != MoveStatus.UNDER_WAY) {
        return before;
      }
      EntryMove.ExportEntries entries = EntryMove.next(replica.state(), move).orElse(null);
      if (entries != null) {
        IndexEntries page = fetch(rpc, entries);
        return replica.submit(context -> EntryMove.take(context, entries, page));
      }
      MoveSource.Page page = fetch(rpc, new MoveSource.Export(move, before.position));
      return replica.submit(new Take(move, before.position, page));
    }

    private <R> R fetch(Rpc rpc, Message<R> export) {
      try {
        return rpc.call(donor, source.scope(), export, Deadline.inMillis(5000));
      } catch (ProblemException e) {
        throw ProblemException.refused(donor + " gave no page: " + e.getMessage());
      }
    }
  }

  public record Take(Move move, long after, MoveSource.Page page)
      implements ShardOperation<Progress> {
    @Override
    public long bytes() {
      return 256 + page.changes().cells().stream().mapToLong(CellVersion::weight).sum();
    }

    @Override
    public Progress decide(DecisionContext context) {
      if (arriving(context.state(), move)
          .filter(part -> part.status() == Status.STAGING && part.extent().lastPosition() == after)
          .isEmpty()) {
        return progress(context.state(), move, 0, false);
      }
      PartitionChanges changes = page.changes();
      for (CellVersion cell : changes.cells()) {
        if (context.state().datastore(move.datastore()).isIndex()) {
          EntryMove.replay(context, move, cell);
        } else {
          context.emit(new Effect.Append(move.datastore(), cell.filedUnder(move.partition())));
        }
      }
      for (RequestRecord request : page.requests()) {
        context.emit(new Effect.Remember(request.filedUnder(move.partition())));
      }
      PartitionState staged = arriving(context.state(), move).orElseThrow();
      // Notes and intents that do not fit beside a large cell come with the next page, which is
      // empty.
      if (changes.complete()
          && page.part().status() == Status.FENCED
          && context.hasRoomFor(
              new Effect.SetPart(move.datastore(), page.part()).bytes()
                  + new Effect.EndMove(move.id()).bytes())) {
        context.advanceClock(changes.through());
        PartitionState.Extent extent = page.part().extent();
        if (extent.hidingThrough() == PartitionState.Extent.HIDING_UNFIXED) {
          extent = extent.hiding(changes.through());
        }
        extent = extent.weighing(staged.extent().bytes());
        set(
            context,
            move,
            staged.with(extent).with(page.part().notes()).withIntents(page.part().intents()),
            Status.OWNED);
        context.emit(new Effect.EndMove(move.id()));
      } else {
        PartitionState.Extent extent = staged.extent().reaching(changes.through());
        set(context, move, staged.with(extent), Status.STAGING);
      }
      return progress(context.state(), move, bytes(), changes.complete());
    }
  }

  /** Commits never to take the partition over, unless that has already happened. */
  @JsonTypeName("Abandon")
  public record Abandon(Move move) implements Message<Progress>, ShardOperation<Progress> {
    @Override
    public Progress decide(DecisionContext context) {
      arriving(context.state(), move)
          .filter(part -> part.status() == Status.STAGING)
          .ifPresent(part -> set(context, move, part, Status.RELEASED));
      if (!context.state().past().ended(move.id())) {
        context.emit(new Effect.EndMove(move.id()));
      }
      return progress(context.state(), move, 0, false);
    }
  }

  /**
   * Asks whether this shard owns a partition that the source has released. One that was rebuilt
   * from a survivor which had missed the take-over does not, and gives up the part that it has.
   */
  @JsonTypeName("Confirm")
  public record Confirm(Move move) implements Message<Boolean>, ShardOperation<Boolean> {
    @Override
    public Boolean decide(DecisionContext context) {
      Optional<PartitionState> here = context.state().partition(move.datastore(), move.partition());
      if (here.filter(PartitionState::owned).isPresent()) {
        return true;
      }
      if (context.state().past().ended(move.id())) {
        throw ProblemException.refused(
            "partition " + move.partition() + " has split or moved on since it arrived");
      }
      arriving(context.state(), move).ifPresent(part -> set(context, move, part, Status.RELEASED));
      return false;
    }
  }

  static Optional<PartitionState> arriving(ShardState state, Move move) {
    return state
        .partition(move.datastore(), move.partition())
        .filter(part ->
            part.transfer().equals(new Transfer(move.id(), null))
                && part.status() != Status.RELEASED);
  }

  static Progress progress(ShardState state, Move move, long bytes, boolean level) {
    Optional<PartitionState> part = arriving(state, move);
    if (part.isEmpty()) {
      return new Progress(MoveStatus.ABORTED, 0, 0, false);
    }
    MoveStatus status =
        part.get().status() == Status.STAGING ? MoveStatus.UNDER_WAY : MoveStatus.MOVED;
    return new Progress(status, part.get().extent().lastPosition(), bytes, level);
  }

  private static void set(DecisionContext context, Move move, PartitionState part, Status status) {
    context.emit(
        new Effect.SetPart(move.datastore(), part.in(status, new Transfer(move.id(), null))));
  }
}
