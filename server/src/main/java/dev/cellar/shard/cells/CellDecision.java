package dev.cellar.shard.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.json.JsonText;
import dev.cellar.json.MergePatch;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The rules for writes: request ids, explicit versions, conditions, patches and lifetimes.
 *
 * @param oldVersions by index, the outcomes of operations that name a version below the latest
 * @param storedBytes the size of the stored bodies that its gets and patches are expected to read
 */
public record CellDecision(CellOps request, Map<Integer, Outcome> oldVersions, long storedBytes)
    implements ShardOperation<List<Outcome>> {

  /** It is not remembered, since the same writes are to be sent again. */
  private static final Outcome NO_ROOM =
      Outcome.Failed.of(
          ErrorCode.TOO_LARGE,
          "on one shard, a batch may write 18 MiB and patch 32 MiB of stored bodies; send it in parts");

  /** Undoes the decision until the versions that these operations name have been read. */
  static final class NeedsOldVersions extends RuntimeException {
    private final transient List<Integer> indexes;

    NeedsOldVersions(List<Integer> indexes) {
      super(null, null, false, false);
      this.indexes = indexes;
    }

    List<Integer> indexes() {
      return indexes;
    }
  }

  /** Whether only a comparison of the bodies can tell that the operation did not write this. */
  static boolean mayHaveWritten(CellOp op, CellVersion stored) {
    Bytes body = op.body();
    return op.kind() != CellOp.Kind.PATCH && stored.size() == (body == null ? 0 : body.length());
  }

  /** The outcome of naming a version that is not above the latest. */
  static Outcome repeatOf(CellOp op, Optional<CellVersion> stored) {
    if (stored.isPresent()
        && mayHaveWritten(op, stored.get())
        && Objects.equals(stored.get().body(), op.body())) {
      return new Outcome.Written(op.version(), stored.get().position(), true);
    }
    return Outcome.Failed.of(
        ErrorCode.VERSION_CONFLICT,
        stored.isPresent()
            ? "version " + op.version() + " exists with another body"
            : "version " + op.version() + " is not above the cell's latest");
  }

  @Override
  public List<Lookup> lookups() {
    return request.ops().stream()
        .map(op -> new Lookup(new CellRef(request.datastore(), op.key()), op.id()))
        .toList();
  }

  @Override
  public long bytes() {
    return request.ops().stream().mapToLong(CellOp::bytes).sum()
        + Math.min(storedBytes, DecisionContext.MAX_LOADED_BYTES);
  }

  @Override
  public List<Outcome> decide(DecisionContext draft) {
    AnswerBudget answer = new AnswerBudget(request.answerBytes());
    List<Outcome> outcomes = new ArrayList<>();
    List<Integer> unread = new ArrayList<>();
    for (CellOp op : request.ops()) {
      int index = outcomes.size();
      Optional<CellVersion> head = draft.head(request.datastore(), op.key());
      Outcome outcome =
          op.writes()
              ? write(draft, op, head, oldVersions.get(index))
              : head.filter(cell -> cell.liveAt(draft.now()))
                  .map(cell -> answer.add(cell, it -> draft.load(request.datastore(), it)))
                  .orElse(Outcome.ABSENT);
      if (outcome == null) {
        unread.add(index);
      } else if (request.atomic()
          && unread.isEmpty()
          && outcome instanceof Outcome.Failed(var problem)
          && (op.writes() || problem.code() != ErrorCode.CELL_NOT_FOUND)) {
        draft.undo();
        rememberIfPassing(draft, op, outcome);
        return Collections.nCopies(request.ops().size(), new Outcome.Aborted(index, problem));
      } else {
        rememberIfPassing(draft, op, outcome);
      }
      outcomes.add(outcome == null ? Outcome.ABSENT : outcome);
    }
    if (!unread.isEmpty()) {
      throw new NeedsOldVersions(unread);
    }
    return outcomes;
  }

  /**
   * An earlier attempt may still be on its way, say in a frozen node. Where it could succeed later,
   * the caller is told that nothing was written only together with a record that keeps it so. That
   * record is not renewed, or a caller that keeps trying would be refused for good.
   */
  private void rememberIfPassing(DecisionContext draft, CellOp op, Outcome outcome) {
    RequestId id = op.id();
    if (id != null
        && op.condition().kind() != Condition.Kind.AT
        && outcome instanceof Outcome.Failed(var problem)
        && (problem.code() == ErrorCode.PRECONDITION_FAILED
            || problem.code() == ErrorCode.CELL_NOT_FOUND
            || (problem.code() == ErrorCode.TOO_LARGE
                && op.kind() == CellOp.Kind.PATCH
                && !outcome.equals(NO_ROOM)))
        && repeat(draft, op).isEmpty()) {
      draft.rememberRefusal(
          request.datastore(),
          op.key(),
          id,
          Deduplication.ofRefusal(op, id, problem.code() == ErrorCode.TOO_LARGE));
    }
  }

  /** The outcome that an earlier request with the same id has settled, if any. */
  private Optional<Outcome> repeat(DecisionContext draft, CellOp op) {
    RequestId id = op.id();
    return id == null
        ? Optional.empty()
        : draft
            .firstResult(request.datastore(), op.key(), id)
            .flatMap(first ->
                Deduplication.answer(
                    first, op, id, request.atomic() ? request.ops() : List.of(op)));
  }

  /** Null if the outcome turns on an old version that has not been read. */
  private @Nullable Outcome write(
      DecisionContext draft, CellOp op, Optional<CellVersion> head, @Nullable Outcome oldVersion) {
    long datastore = request.datastore();
    RequestId id = op.id();
    Optional<Outcome> repeat = repeat(draft, op);
    if (repeat.isPresent()) {
      return repeat.get();
    }
    if (op.version() != 0 && head.isPresent() && op.version() <= head.get().version()) {
      return op.version() < head.get().version()
          ? oldVersion
          : repeatOf(
              op,
              head.filter(cell -> !cell.expiredAt(draft.now()))
                  .map(cell -> mayHaveWritten(op, cell) ? draft.load(datastore, cell) : cell));
    }
    Optional<CellVersion> live = head.filter(cell -> cell.liveAt(draft.now()));
    Optional<String> violation = op.condition().violation(live);
    if (violation.isPresent()) {
      return Outcome.Failed.of(ErrorCode.PRECONDITION_FAILED, violation.get());
    }
    if (op.kind() == CellOp.Kind.DELETE && live.isEmpty()) {
      return Outcome.ABSENT;
    }
    Optional<CellVersion> patched = op.kind() == CellOp.Kind.PATCH ? live : Optional.empty();
    if (patched.isPresent() && !draft.mayLoad(patched.get())) {
      return NO_ROOM;
    }
    Bytes base = patched.map(cell -> draft.load(datastore, cell).body()).orElse(null);
    CellVersion cell;
    try {
      Bytes body =
          op.kind() == CellOp.Kind.PATCH
              ? MergePatch.apply(base, requireNonNull(op.body()))
              : op.body();
      JsonText.checkSize(body == null ? 0 : body.length());
      if (!draft.hasRoomFor(8192 + (body == null ? 0 : body.length()))) {
        return NO_ROOM;
      }
      long latest =
          head.map(CellVersion::version)
              .orElseGet(() -> draft.owner(datastore, op.key().token()).extent().purgedVersion());
      cell =
          draft.append(
              datastore,
              op.key(),
              op.version() == 0 ? latest + 1 : op.version(),
              body,
              Lifetime.of(
                  draft.nextPosition(),
                  op.ttlMicros(),
                  draft.state().holding(datastore).definition().settings().ttlMicros(),
                  patched));
    } catch (ProblemException e) {
      return new Outcome.Failed(e.problem());
    }
    if (id != null) {
      draft.emit(
          new Effect.Remember(
              new RequestRecord(
                  id.digest(datastore, op.key()),
                  id.lifetime(),
                  op.key().token(),
                  cell.partition(),
                  cell.position(),
                  cell.version(),
                  Deduplication.ofSuccess(
                      op, id, () -> draft.firstResult(datastore, op.key(), id)))));
    }
    return new Outcome.Written(cell.version(), cell.position(), false);
  }
}
