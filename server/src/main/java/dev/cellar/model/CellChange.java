package dev.cellar.model;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.json.JsonPatch;
import dev.cellar.json.JsonText;
import dev.cellar.json.MergePatch;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.Optional;

/**
 * What a write or a check does to its cell. {@link #decide} is the one step from a cell's live
 * version to a new body, a delete or a refusal, on a shard and on a leaderless coordinator alike.
 * Its callers recognise retries before it, and choose the version's number and position after it.
 */
public sealed interface CellChange {
  /** The cell gets a new version with this body. */
  record NewBody(Bytes body, Lifetime lifetime) implements CellChange {
    /** Refuses a body that is too large, for a cell or for one of the operation's caps. */
    static NewBody checked(CellOp op, Bytes body, Lifetime lifetime, WorkLimit work) {
      for (ValueCap cap : op.caps()) {
        Optional<Problem> refusal = cap.refusal(body, work);
        if (refusal.isPresent()) {
          throw refusal.get().exception();
        }
      }
      JsonText.checkSize(body.length());
      return new NewBody(body, lifetime);
    }
  }

  /** The cell gets a tombstone. */
  record Delete(Lifetime lifetime) implements CellChange {}

  /** The conditions of a check hold. */
  record Passed() implements CellChange {}

  /**
   * The write of an item succeeds, and needs no version, since the cell is as it would leave it.
   */
  record Unchanged() implements CellChange {}

  /** The cell stays as it is. */
  record Refusal(Outcome.Failed outcome) implements CellChange {}

  /**
   * The change depends on the live version's body, which was not given. The caller loads it and
   * asks again, if its limits allow. So a write that is refused anyway reads and merges nothing.
   */
  record NeedsBody() implements CellChange {}

  /**
   * Decides a write, as a pure function.
   *
   * @param live empty if the cell is absent, deleted or expired
   * @param time from when the new version's lifetime counts
   * @param datastoreTtl the lifetime of a write that names none; 0 for no limit
   * @param work counts what its {@code where} and its steps cost
   */
  static CellChange decide(
      CellOp op, Optional<CellVersion> live, long time, long datastoreTtl, WorkLimit work) {
    Optional<String> violation = op.condition().violation(live);
    if (violation.isPresent()) {
      return new Refusal(Outcome.Failed.of(ErrorCode.PRECONDITION_FAILED, violation.get()));
    }
    if (live.isPresent() && !live.get().loaded() && (op.readsBody() || op.mayEqual(live.get()))) {
      return new NeedsBody();
    }
    Bytes old = live.map(CellVersion::body).orElse(null);
    Lifetime lifetime =
        Lifetime.of(time, op.ttlMicros(), datastoreTtl, op.patches() ? live : Optional.empty());
    try {
      Filter where = op.condition().where();
      if (where != null && !FilterMatcher.matchesOnce(where, requireNonNull(old), work)) {
        return new Refusal(
            Outcome.Failed.of(
                ErrorCode.PRECONDITION_FAILED, "the cell's body does not match where"));
      }
      ItemWrite item = op.item();
      if (item != null) {
        return item.decide(op, live.isPresent(), old, lifetime, work);
      }
      return switch (op.kind()) {
        case PUT -> NewBody.checked(op, requireNonNull(op.body()), lifetime, work);
        case PATCH ->
            NewBody.checked(op, MergePatch.apply(old, requireNonNull(op.body())), lifetime, work);
        case UPDATE ->
            NewBody.checked(
                op, JsonPatch.parse(requireNonNull(op.body())).apply(old, work), lifetime, work);
        case DELETE -> live.isPresent() ? new Delete(lifetime) : new Refusal(Outcome.ABSENT);
        case CHECK -> new Passed();
        case GET -> throw new IllegalArgumentException("a get changes nothing");
      };
    } catch (ProblemException e) {
      return new Refusal(new Outcome.Failed(e.problem()));
    }
  }
}
