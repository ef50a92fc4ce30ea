package dev.cellar.feed;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.raft.Message;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Draft;
import dev.cellar.shard.EraseRow;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.View;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Ends or extends a lease. One that has lapsed still counts until a poll has taken its partition.
 *
 * @param token null to look in every partition of the shard
 */
record SettleLease(
    long datastore, ConsumerGroup group, @Nullable Bytes token, long nonce, Settlement settlement)
    implements Message<SettleLease.Result> {
  enum Result {
    DONE,
    SPLIT
  }

  @Override
  public boolean tookEffect(Result reply) {
    return reply == Result.DONE;
  }

  Result run(Replica replica) {
    Optional<Cell> named =
        settlement.verb() == Settlement.Verb.NACK || settlement.change() != null
            ? replica.read(Consistency.STRONG, view -> named(view, replica))
            : Optional.empty();
    return replica.submit(draft -> decide(draft, named.orElse(null)));
  }

  /** The change that the settlement names, or else the lease's first, unless it is erased. */
  private Optional<Cell> named(View view, Replica replica) {
    Part part = view.owner(datastore, requireNonNull(token));
    Lease lease = leaseIn(part).filter(it -> it.partition() == part.id()).orElse(null);
    if (lease == null) {
      return Optional.empty();
    }
    String id = settlement.change();
    long position = id == null ? lease.first() : ChangeIds.position(id);
    Optional<Cell> cell = new PartReader(view, datastore, part).at(position);
    String name = view.state().holding(datastore).definition().name();
    Predicate<Cell> meant =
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
      throw CellarException.badRequest("change " + id + " is not in this receipt's batch");
    }
    return cell;
  }

  /** Rows can be newer than the view, so this is taken after they have been read. */
  private long missingThrough(Replica replica) {
    Part part = replica.state().owner(datastore, requireNonNull(token), Consistency.STRONG);
    return Math.max(part.extent().purgedThrough(), EraseRow.lastErasure(part));
  }

  private Result decide(Draft draft, @Nullable Cell named) {
    if (token != null) {
      Part part = draft.owner(datastore, token);
      Optional<Lease> lease = leaseIn(part);
      if (lease.isEmpty()) {
        boolean repeat =
            GroupNotes.progress(part, group)
                .filter(it -> it.turn().settled().contains(ending()))
                .isPresent();
        if (!repeat) { // Thrown here, so that after an attempt in doubt it becomes a doubt too.
          throw new CellarException(
              ErrorCode.LEASE_LOST,
              "the lease has ended: it was settled, or lapsed and was handed on");
        }
        return Result.DONE;
      }
      if (lease.get().partition() == part.id()) {
        Standing standing = GroupNotes.standing(part, group).orElseThrow();
        save(draft, part, settle(part, standing, lease.get(), named, draft.now()));
        return Result.DONE;
      }
    }
    // The holder has finished, so the children of a split need not wait for the deadline.
    if (settlement.verb() != Settlement.Verb.EXTEND) {
      for (Part part : draft.state().owned(datastore)) {
        if (leaseIn(part).isPresent()) {
          Standing standing = GroupNotes.standing(part, group).orElseThrow();
          save(draft, part, standing.with(standing.turn().free()));
        }
      }
    }
    return Result.SPLIT;
  }

  private Standing settle(
      Part part, Standing standing, Lease lease, @Nullable Cell named, long now) {
    GroupSettings settings = group.settings();
    if (settlement.verb() == Settlement.Verb.EXTEND) {
      long length = Objects.requireNonNullElse(settlement.micros(), settings.visibilityMicros());
      return standing.with(standing.turn().leased(lease.until(now + length), now));
    }
    String id = settlement.change();
    Standing.Failure failure =
        new Standing.Failure(
            settlement.error(),
            settlement.micros(),
            settings.maxAttempts(),
            GroupNotes.room(part.notes(), group.name()),
            now);
    Standing ended;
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

  private Optional<Lease> leaseIn(Part part) {
    return GroupNotes.progress(part, group)
        .map(progress -> progress.turn().lease())
        .filter(lease -> lease.nonce() == nonce);
  }

  private void save(Draft draft, Part part, Standing standing) {
    GroupNotes.save(draft, datastore, part, group.name(), standing);
  }
}
