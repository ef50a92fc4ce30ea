package dev.cellar.consumer;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Ends or extends a lease. One that has lapsed still counts until a poll has taken its changes
 * back.
 *
 * @param token null to look in every partition of the shard
 */
@JsonTypeName("SettleLease")
record SettleLease(
    long datastore, GroupDescriptor group, @Nullable Bytes token, long nonce, Settlement settlement)
    implements Message<SettleLease.Result> {
  /** So that a run of erasures cannot hold a settlement up for good. */
  private static final int MAX_READS = 5;

  enum Result {
    DONE,
    SPLIT
  }

  @Override
  public boolean tookEffect(Result reply) {
    return reply == Result.DONE;
  }

  Result run(ShardReplica replica) {
    if (settlement.verb() != Settlement.Verb.NACK && settlement.change() == null) {
      return replica.submit(context -> decide(context, null));
    }
    // If the change is erased after it was read, its key must not be left to rest behind it.
    for (int read = 1; ; read++) {
      long erasure = lastErasure(replica.state());
      CellVersion named =
          replica.read(ReadConsistency.STRONG, view -> named(view, replica)).orElse(null);
      boolean last = read == MAX_READS;
      Optional<Result> result =
          replica.submit(context ->
              last || named == null || lastErasure(context.state()) == erasure
                  ? Optional.of(decide(context, named))
                  : Optional.empty());
      if (result.isPresent()) {
        return result.get();
      }
    }
  }

  private long lastErasure(ShardState state) {
    PartitionState partition = state.partitionAt(datastore, requireNonNull(token));
    return partition == null ? 0 : EraseRow.lastErasure(partition);
  }

  /** The change that the settlement names, or else the lease's first, unless it is erased. */
  private Optional<CellVersion> named(ReadView view, ShardReplica replica) {
    PartitionState partition = view.owner(datastore, requireNonNull(token));
    GroupProgress progress = GroupNotes.progress(partition, group).orElse(null);
    Lease lease = progress == null ? null : progress.lease(nonce).orElse(null);
    if (progress == null || lease == null || lease.partition() != partition.id()) {
      return Optional.empty();
    }
    String id = settlement.change();
    long position = id == null ? lease.first() : lease.position(id);
    GroupReader reader = new GroupReader(view, datastore, partition);
    Optional<CellVersion> cell = reader.at(position);
    Predicate<CellVersion> meant =
        reader
            .wanted(group.settings())
            .and(it -> progress.holds(lease, it) && (id == null || id.equals(reader.id(it))));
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
    PartitionState partition =
        replica.state().owner(datastore, requireNonNull(token), ReadConsistency.STRONG);
    return Math.max(partition.extent().purgedThrough(), EraseRow.lastErasure(partition));
  }

  private Result decide(DecisionContext context, @Nullable CellVersion named) {
    if (token != null) {
      PartitionState partition = context.owner(datastore, token);
      Optional<Lease> lease = leaseIn(partition);
      if (lease.isEmpty()) {
        boolean repeat =
            GroupNotes.summary(partition, group)
                .filter(it -> it.settled().contains(ending()))
                .isPresent();
        if (!repeat) { // Thrown here, so that after an attempt in doubt it becomes a doubt too.
          throw new ProblemException(
              ErrorCode.LEASE_LOST,
              "the lease has ended: it was settled, or lapsed and was handed on");
        }
        return Result.DONE;
      }
      if (lease.get().partition() == partition.id()) {
        save(context, partition, settle(partition, lease.get(), named, context.now()));
        return Result.DONE;
      }
    }
    // The holder has finished, so the children of a split need not wait for the deadline.
    if (settlement.verb() != Settlement.Verb.EXTEND) {
      for (PartitionState partition : context.state().owned(datastore)) {
        leaseIn(partition)
            .ifPresent(lease ->
                save(
                    context,
                    partition,
                    GroupNotes.progress(partition, group).orElseThrow().released(lease)));
      }
    }
    return Result.SPLIT;
  }

  private GroupProgress settle(
      PartitionState partition, Lease lease, @Nullable CellVersion named, long now) {
    GroupProgress progress = GroupNotes.progress(partition, group).orElseThrow();
    GroupSettings settings = group.settings();
    if (settlement.verb() == Settlement.Verb.EXTEND) {
      long length = Objects.requireNonNullElse(settlement.micros(), settings.visibilityMicros());
      return progress.extended(lease, now + length);
    }
    String id = settlement.change();
    long room = GroupNotes.room(partition.notes(), group.name());
    var failure =
        new GroupProgress.Failure(
            settlement.error(), settlement.micros(), settings.maxAttempts(), room, now);
    GroupProgress ended;
    if (settlement.verb() == Settlement.Verb.ACK) {
      ended = progress.done(lease, lease.through());
    } else if (settlement.verb() == Settlement.Verb.NACK && id == null) {
      ended = progress.failedWhole(lease, named, failure);
    } else if (settlement.verb() == Settlement.Verb.NACK && named != null) {
      ended = progress.failed(lease, named, failure);
    } else { // A release, or the nack of a change that has been erased.
      ended = progress.done(lease, (id == null ? lease.first() : lease.position(id)) - 1);
    }
    return ended.remembering(ending());
  }

  private long ending() {
    return nonce ^ settlement.verb().name().hashCode();
  }

  private Optional<Lease> leaseIn(PartitionState partition) {
    return GroupNotes.progress(partition, group).flatMap(progress -> progress.lease(nonce));
  }

  private void save(DecisionContext context, PartitionState partition, GroupProgress progress) {
    GroupNotes.save(context, datastore, partition, group.name(), progress);
  }
}
