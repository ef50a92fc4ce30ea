package dev.cellar.consumer;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.ChangeIds;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Ends or extends a lease. One that has lapsed still counts until a poll has taken its partition.
 *
 * @param token null to look in every partition of the shard
 */
@JsonTypeName("SettleLease")
record SettleLease(
    long datastore, GroupDescriptor group, @Nullable Bytes token, long nonce, Settlement settlement)
    implements Message<SettleLease.Result> {
  enum Result {
    DONE,
    SPLIT
  }

  @Override
  public boolean tookEffect(Result reply) {
    return reply == Result.DONE;
  }

  Result run(ShardReplica replica) {
    Optional<CellVersion> named =
        settlement.verb() == Settlement.Verb.NACK || settlement.change() != null
            ? replica.read(ReadConsistency.STRONG, view -> named(view, replica))
            : Optional.empty();
    return replica.submit(draft -> decide(draft, named.orElse(null)));
  }

  /** The change that the settlement names, or else the lease's first, unless it is erased. */
  private Optional<CellVersion> named(ReadView view, ShardReplica replica) {
    PartitionState part = view.owner(datastore, requireNonNull(token));
    Lease lease = leaseIn(part).filter(it -> it.partition() == part.id()).orElse(null);
    if (lease == null) {
      return Optional.empty();
    }
    String id = settlement.change();
    long position = id == null ? lease.first() : ChangeIds.position(id);
    Optional<CellVersion> cell = new GroupReader(view, datastore, part).at(position);
    String name = view.state().holding(datastore).definition().name();
    Predicate<CellVersion> meant =
        GroupNotes.standing(part, group)
            .orElseThrow()
            .inLane(lease.row())
            .and(group.settings()::wants)
            .and(it -> id == null || id.equals(ChangeIds.of(name, it)));
    // Only a purge or an erasure takes a change away. Any other id is of another partition.
    if (position < lease.first()
        || position > lease.through()
        || cell.map(meant.negate()::test)
            .orElse(id != null && position > missingThrough(replica))) {
      throw ProblemException.badRequest("change " + id + " is not in this receipt's batch");
    }
    return cell;
  }

  /** Rows can be newer than the view, so this is taken after they have been read. */
  private long missingThrough(ShardReplica replica) {
    PartitionState part =
        replica.state().owner(datastore, requireNonNull(token), ReadConsistency.STRONG);
    return Math.max(part.extent().purgedThrough(), EraseRow.lastErasure(part));
  }

  private Result decide(DecisionContext draft, @Nullable CellVersion named) {
    if (token != null) {
      PartitionState part = draft.owner(datastore, token);
      Optional<Lease> lease = leaseIn(part);
      if (lease.isEmpty()) {
        boolean repeat =
            GroupNotes.progress(part, group)
                .filter(it -> it.turn().settled().contains(ending()))
                .isPresent();
        if (!repeat) { // Thrown here, so that after an attempt in doubt it becomes a doubt too.
          throw new ProblemException(
              ErrorCode.LEASE_LOST,
              "the lease has ended: it was settled, or lapsed and was handed on");
        }
        return Result.DONE;
      }
      if (lease.get().partition() == part.id()) {
        GroupProgress standing = GroupNotes.standing(part, group).orElseThrow();
        save(draft, part, settle(part, standing, lease.get(), named, draft.now()));
        return Result.DONE;
      }
    }
    // The holder has finished, so the children of a split need not wait for the deadline.
    if (settlement.verb() != Settlement.Verb.EXTEND) {
      for (PartitionState part : draft.state().owned(datastore)) {
        if (leaseIn(part).isPresent()) {
          GroupProgress standing = GroupNotes.standing(part, group).orElseThrow();
          save(draft, part, standing.with(standing.turn().free()));
        }
      }
    }
    return Result.SPLIT;
  }

  private GroupProgress settle(
      PartitionState part,
      GroupProgress standing,
      Lease lease,
      @Nullable CellVersion named,
      long now) {
    GroupSettings settings = group.settings();
    if (settlement.verb() == Settlement.Verb.EXTEND) {
      long length = Objects.requireNonNullElse(settlement.micros(), settings.visibilityMicros());
      return standing.with(standing.turn().leased(lease.until(now + length), now));
    }
    String id = settlement.change();
    GroupProgress.Failure failure =
        new GroupProgress.Failure(
            settlement.error(),
            settlement.micros(),
            settings.maxAttempts(),
            GroupNotes.room(part.notes(), group.name()),
            now);
    GroupProgress ended;
    if (settlement.verb() == Settlement.Verb.ACK) {
      ended = standing.done(lease.row(), lease.through());
    } else if (settlement.verb() == Settlement.Verb.NACK && id == null) {
      ended = standing.failedWhole(lease, named, failure);
    } else if (settlement.verb() == Settlement.Verb.NACK && named != null) {
      ended = standing.failed(lease, named, failure);
    } else { // A release, or the nack of a change that has been erased.
      ended = standing.done(lease.row(), (id == null ? lease.first() : ChangeIds.position(id)) - 1);
    }
    return ended.with(ended.turn().remembering(ending()));
  }

  private long ending() {
    return nonce ^ settlement.verb().name().hashCode();
  }

  private Optional<Lease> leaseIn(PartitionState part) {
    return GroupNotes.progress(part, group)
        .map(progress -> progress.turn().lease())
        .filter(lease -> lease.nonce() == nonce);
  }

  private void save(DecisionContext draft, PartitionState part, GroupProgress standing) {
    GroupNotes.save(draft, datastore, part, group.name(), standing);
  }
}
