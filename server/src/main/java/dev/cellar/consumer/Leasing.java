package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * On a shard's leader: reads a batch and leases it. The read needs no proof of leadership, since
 * the lease is committed only if the group's standing is still the one that was read.
 */
final class Leasing {
  /** Bounds the work of one call where few changes are wanted. */
  private static final int MAX_PARTITIONS = 32;

  /** Bounds it in one partition, after many dead letters have been discarded. */
  private static final int MAX_ROWS = 128;

  /**
   * Asks for one batch.
   *
   * @param partition the one that was offered, or 0 for any
   * @param nonce the asker's, so that it can give back a lease whose answer was lost
   */
  @JsonTypeName("TakeBatch")
  record TakeBatch(
      long datastore, GroupDescriptor group, long partition, int max, long visibility, long nonce)
      implements Message<Taken> {
    @Override
    public boolean tookEffect(Taken reply) {
      return reply.delivery != null;
    }

    @Override
    public boolean repeatable() {
      return false;
    }
  }

  /** {@code more} says that there was no batch yet, but that asking again may bring one. */
  record Taken(@Nullable LeasedBatch delivery, boolean more) {}

  /** What was read in one partition, and the standing that it was read for. */
  private record Step(
      PartitionState part,
      GroupProgress before,
      GroupProgress ready,
      @Nullable Bytes row,
      PartitionChanges changes) {}

  private record Claim(long partition, String group) {}

  /** What polls are reading right now. Others pass it over, which spares them a wasted read. */
  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();

  Taken take(TakeBatch take, ShardReplica replica) {
    replica.requireLeading();
    List<PartitionState> ready =
        ReadyPartitions.ready(replica.state(), take.datastore, take.group, replica.estimatedClock())
            .stream()
            .filter(part -> take.partition == 0 || part.id() == take.partition)
            .toList();
    List<Claim> mine = new ArrayList<>();
    List<Step> steps = new ArrayList<>();
    try {
      for (PartitionState part : ready) {
        Claim claim = new Claim(part.id(), take.group.name());
        if (claims.add(claim)) {
          mine.add(claim);
          replica
              .read(ReadConsistency.STALE, view -> read(view, take, part.id()))
              .ifPresent(steps::add);
          if (mine.size() == MAX_PARTITIONS
              || (!steps.isEmpty() && !steps.getLast().changes.cells().isEmpty())) {
            break;
          }
        }
      }
      return steps.isEmpty()
          ? new Taken(null, false)
          : replica.submit(draft -> decide(draft, take, steps, ready.size() > mine.size()));
    } finally {
      mine.forEach(claims::remove);
    }
  }

  private static Optional<Step> read(ReadView view, TakeBatch take, long partition) {
    PartitionState part =
        current(view.state(), take, partition)
            .filter(it ->
                GroupNotes.progress(it, take.group)
                    .filter(progress -> progress.due(it) <= view.now())
                    .isPresent())
            .orElse(null);
    if (part == null) {
      return Optional.empty();
    }
    GroupProgress before = GroupNotes.standing(part, take.group).orElseThrow();
    if (before.terms().purged()) {
      throw new ProblemException(
          ErrorCode.PURGED, "changes after this group's start have been purged; rewind the group");
    }
    GroupReader reader = new GroupReader(view, take.datastore, part);
    GroupSettings settings = take.group.settings();
    Lease lapsed = before.turn().lease();
    GroupProgress ready =
        lapsed == null
            ? before
            : before.lapsed(
                lapsed,
                partition,
                reader.at(lapsed.first()).orElse(null),
                settings.maxAttempts(),
                GroupNotes.room(part.notes(), take.group.name()),
                view.now());
    for (int rows = 1; ; rows++) {
      BlockedRow aside = ready.catchingUp().orElse(null);
      PartitionChanges changes = reader.next(ready, aside, settings, take.max);
      if (aside == null || !changes.cells().isEmpty() || !changes.complete() || rows == MAX_ROWS) {
        return Optional.of(
            new Step(part, before, ready, aside == null ? null : aside.row(), changes));
      }
      ready = ready.done(aside.row(), changes.through()); // Nothing had waited in this row.
    }
  }

  /** Only the last step can have changes. The others passed over what the group does not want. */
  private static Taken decide(
      DecisionContext draft, TakeBatch take, List<Step> steps, boolean othersReady) {
    boolean more = othersReady;
    for (Step step : steps) {
      PartitionState part = current(draft.state(), take, step.part.id()).orElse(null);
      if (part == null
          || !GroupNotes.standing(part, take.group).equals(Optional.of(step.before))
          || step.before.turn().due() > draft.now()) {
        more = true;
      } else if (step.changes.cells().isEmpty()) {
        GroupProgress passed = step.ready.done(step.row, step.changes.through());
        GroupNotes.save(draft, take.datastore, part, take.group.name(), passed);
        more |= !step.changes.complete() || step.row != null;
      } else {
        return new Taken(lease(draft, take, part, step), false);
      }
    }
    return new Taken(null, more);
  }

  private static LeasedBatch lease(
      DecisionContext draft, TakeBatch take, PartitionState part, Step step) {
    List<CellVersion> cells = step.changes.cells();
    Lease lease =
        new Lease(
            take.nonce,
            part.id(),
            draft.now() + take.visibility,
            step.row,
            cells.getFirst().position(),
            step.changes.through(),
            cells.size());
    GroupProgress leased = step.ready.with(step.ready.turn().leased(lease, draft.now()));
    GroupNotes.save(draft, take.datastore, part, take.group.name(), leased);
    DeliveryCursor lane = leased.lane(step.row);
    return new LeasedBatch(
        new Receipt(
            take.datastore, take.group.edition().created(), part.range().from(), take.nonce),
        cells,
        cells.stream().map(cell -> lane.attempt(cell.position())).toList(),
        take.visibility);
  }

  private static Optional<PartitionState> current(
      ShardState state, TakeBatch take, long partition) {
    return Optional.ofNullable(state.holdings().get(take.datastore))
        .flatMap(holding -> holding.part(partition))
        .filter(part -> part.status() == PartitionState.Status.OWNED);
  }
}
