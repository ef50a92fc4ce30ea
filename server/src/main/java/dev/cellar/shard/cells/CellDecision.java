package dev.cellar.shard.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.json.WorkLimit;
import dev.cellar.model.CellChange;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.shard.claims.UniqueCheck;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Blocked;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides a {@link CellOps} on the sequencer's thread. For each write it recognises a retry, by its
 * request id or its explicit version, or else turns its {@link CellChange} into effects.
 *
 * @param oldVersions by index, the outcomes of operations that name a version below the latest
 * @param storedBytes the size of the stored bodies that its operations are expected to read
 */
public record CellDecision(
    CellOps request, Map<Integer, Outcome> oldVersions, long storedBytes, OnLock onLock)
    implements ShardOperation<List<Outcome>> {

  /** What becomes of an operation whose cell a transaction has locked. */
  public enum OnLock {
    /** The whole decision is {@link Blocked}. */
    WAIT,
    /** It alone fails, with {@link Outcome#LOCKED}, which is not remembered. */
    FAIL,
    /** It is a transaction's own, which has found that it may share the lock. */
    SHARE
  }

  public CellDecision(CellOps request, Map<Integer, Outcome> oldVersions, long storedBytes) {
    this(request, oldVersions, storedBytes, OnLock.WAIT);
  }

  /** The refusal of a write that does not fit. It is not remembered, so it can be sent again. */
  private static final Outcome NO_ROOM =
      Outcome.Failed.of(
          ErrorCode.TOO_LARGE,
          "on one shard, a batch may write 18 MiB and patch or test 32 MiB of stored bodies; send it in parts");

  /** What {@link WorkLimit} counts is so much cheaper than loading and merging a byte. */
  private static final long WORK_PER_LOADED_BYTE =
      WorkLimit.PER_WRITE / DecisionContext.MAX_LOADED_BYTES;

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
    return !op.patches() && stored.size() == (body == null ? 0 : body.length());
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
  public List<Outcome> decide(DecisionContext context) {
    CellOps.AnswerBudget answer = new CellOps.AnswerBudget(request.answerBytes());
    List<Outcome> outcomes = new ArrayList<>();
    List<Integer> unread = new ArrayList<>();
    if (request.atomic()) {
      context.shareTime(context.nextPosition());
    }
    boolean skipsChecks = request.atomic() && guardsNothing(context);
    UniqueCheck unique = new UniqueCheck(context);
    for (CellOp op : request.ops()) {
      int index = outcomes.size();
      Optional<CellVersion> latest = context.head(request.datastore(), op.key());
      if (onLock != OnLock.SHARE && context.locked(request.datastore(), op.key())) {
        if (onLock == OnLock.WAIT) {
          throw Blocked.on(lookups().stream().map(Lookup::cell).collect(Collectors.toSet()));
        }
        outcomes.add(Outcome.LOCKED);
        continue;
      }
      Optional<Problem> postponed = unique.behindAnother(op);
      if (postponed.isPresent()) {
        outcomes.add(new Outcome.Failed(postponed.get()));
        continue;
      }
      if (request.atomic()) {
        unique.note(index, request.datastore(), op);
      }
      Outcome outcome =
          switch (op.kind()) {
            case GET ->
                latest
                    .filter(cell -> cell.liveAt(context.now()))
                    .map(cell -> answer.add(cell, it -> context.load(request.datastore(), it)))
                    .orElse(Outcome.ABSENT);
            case CHECK ->
                skipsChecks ? new Outcome.Checked() : write(context, unique, op, latest, null);
            case PUT, PATCH, UPDATE, DELETE ->
                write(context, unique, op, latest, oldVersions.get(index));
          };
      if (outcome == null) {
        unread.add(index);
      } else if (request.atomic()
          && unread.isEmpty()
          && outcome instanceof Outcome.Failed(var problem)
          && (op.writes() || problem.code() != ErrorCode.CELL_NOT_FOUND)) {
        return abort(context, index, problem);
      } else {
        rememberIfTransient(context, op, outcome);
      }
      outcomes.add(outcome == null ? Outcome.ABSENT : outcome);
    }
    if (!unread.isEmpty()) {
      throw new NeedsOldVersions(unread);
    }
    return unique.together().map(it -> abort(context, it.index(), it.problem())).orElse(outcomes);
  }

  private List<Outcome> abort(DecisionContext context, int index, Problem problem) {
    context.undo();
    rememberIfTransient(context, request.ops().get(index), new Outcome.Failed(problem));
    return Collections.nCopies(request.ops().size(), new Outcome.Aborted(index, problem));
  }

  /**
   * Whether the batch has checks, and earlier results settle all its writes. It then writes
   * nothing, and must get those results whatever has become of the cells that it checks.
   */
  private boolean guardsNothing(DecisionContext context) {
    List<CellOp> ops = request.ops();
    return ops.stream().anyMatch(op -> op.kind() == CellOp.Kind.CHECK)
        && CellOp.anyWrites(ops)
        && ops.stream().allMatch(op -> !op.writes() || repeat(context, op).isPresent());
  }

  /**
   * Records a refusal that a later state of the cell could lift. An earlier attempt may still be on
   * its way, say in a frozen node, and must not succeed after its caller was told no. The record is
   * not renewed, or a caller that keeps trying would be refused for good.
   */
  private void rememberIfTransient(DecisionContext context, CellOp op, Outcome outcome) {
    RequestId id = op.id();
    if (id != null
        && outcome instanceof Outcome.Failed(var problem)
        && (op.condition().kind() != Condition.Kind.AT
            || problem.code() == ErrorCode.UNIQUE_VIOLATION)
        && (problem.code() == ErrorCode.PRECONDITION_FAILED
            || problem.code() == ErrorCode.UNIQUE_VIOLATION
            || problem.code() == ErrorCode.PATCH_FAILED
            || problem.code() == ErrorCode.CELL_NOT_FOUND
            || (problem.code() == ErrorCode.TOO_LARGE
                && op.readsBody()
                && !outcome.equals(NO_ROOM)))
        && repeat(context, op).isEmpty()) {
      context.rememberRequest(
          request.datastore(),
          op.key(),
          new RequestId(id.text(), RequestId.Lifetime.RETRY),
          Deduplication.ofRefusal(op, problem.code()));
    }
  }

  /** The outcome that an earlier request with the same id has settled, if any. */
  private Optional<Outcome> repeat(DecisionContext context, CellOp op) {
    RequestId id = op.id();
    if (id == null) {
      return Optional.empty();
    }
    // A unique violation can be lifted with no change to the cell, which firstResult looks for.
    return context
        .firstResult(request.datastore(), op.key(), id)
        .or(() ->
            op.permit() == null
                ? Optional.empty()
                : context.recorded(id.digest(request.datastore(), op.key()), id))
        .flatMap(first -> Deduplication.answer(first, op));
  }

  /**
   * Decides a write or a check. Null if the outcome turns on an old version that has not been read.
   */
  private @Nullable Outcome write(
      DecisionContext context,
      UniqueCheck unique,
      CellOp op,
      Optional<CellVersion> latest,
      @Nullable Outcome oldVersion) {
    long datastore = request.datastore();
    Optional<Outcome> repeat = repeat(context, op);
    if (repeat.isPresent()) {
      return repeat.get();
    }
    if (op.version() != 0 && latest.isPresent() && op.version() <= latest.get().version()) {
      return op.version() < latest.get().version()
          ? oldVersion
          : repeatOf(
              op,
              latest
                  .filter(cell -> !cell.expiredAt(context.now()))
                  .map(cell -> mayHaveWritten(op, cell) ? context.load(datastore, cell) : cell));
    }
    // The body is withheld even if it is in memory, so that every merge counts towards the limit.
    return change(
        context,
        unique,
        op,
        latest,
        latest.filter(it -> it.liveAt(context.now())).map(it -> it.withBody(null)));
  }

  private Outcome change(
      DecisionContext context,
      UniqueCheck unique,
      CellOp op,
      Optional<CellVersion> latest,
      Optional<CellVersion> live) {
    long ttl = context.definition(request.datastore()).settings().ttlMicros();
    if (op.kind() == CellOp.Kind.UPDATE
        && context.loadedBytes() > DecisionContext.MAX_LOADED_BYTES) {
      return NO_ROOM; // Even on an absent cell, its steps can be much work.
    }
    WorkLimit work = WorkLimit.ofWrite();
    CellChange change = CellChange.decide(op, live, context.nextTime(), ttl, work);
    long loaded = live.filter(CellVersion::loaded).map(CellVersion::size).orElse(0);
    context.countAsLoaded(Math.max(0, work.spent() / WORK_PER_LOADED_BYTE - loaded));
    Bytes old = live.map(CellVersion::body).orElse(null);
    return switch (change) {
      case CellChange.Passed() -> new Outcome.Checked();
      case CellChange.Unchanged() -> unchanged(context, op, old);
      case CellChange.NewBody(var body, var lifetime) -> {
        Optional<Problem> refusal =
            request.atomic() || onLock == OnLock.SHARE
                ? Optional.empty()
                : unique.alone(
                    request.datastore(),
                    op,
                    live.filter(CellVersion::loaded).or(() -> latest),
                    body);
        yield refusal.isPresent()
            ? new Outcome.Failed(refusal.get())
            : append(context, op, latest, old, body, lifetime);
      }
      case CellChange.Delete(var lifetime) -> append(context, op, latest, old, null, lifetime);
      case CellChange.Refusal(var outcome) -> outcome;
      case CellChange.NeedsBody() ->
          context.mayLoad(latest.orElseThrow())
              ? change(
                  context,
                  unique,
                  op,
                  latest,
                  latest.map(it -> context.load(request.datastore(), it)))
              : NO_ROOM;
    };
  }

  /** It is remembered, or a delayed copy could undo a write that came after its answer. */
  private Outcome unchanged(DecisionContext context, CellOp op, @Nullable Bytes old) {
    RequestId id = op.id();
    if (id != null) {
      context.rememberRequest(request.datastore(), op.key(), id, Deduplication.ofUnchanged(op));
    }
    ItemWrite item = requireNonNull(op.item());
    return new Outcome.Checked(item.returnsOld() || item.returnsNew() ? old : null);
  }

  /** Adds the version, and its idempotency record if the write has an id. */
  private Outcome append(
      DecisionContext context,
      CellOp op,
      Optional<CellVersion> latest,
      @Nullable Bytes old,
      @Nullable Bytes body,
      Lifetime lifetime) {
    if (!context.hasRoomFor(8192 + (body == null ? 0 : body.length()))) {
      return NO_ROOM;
    }
    long datastore = request.datastore();
    long highest =
        latest
            .map(CellVersion::version)
            .orElseGet(() -> context.purgedVersion(datastore, op.key().token()));
    CellVersion cell;
    try {
      long version = op.version() == 0 ? highest + 1 : op.version();
      cell = context.append(datastore, op.key(), version, body, lifetime);
    } catch (ProblemException e) {
      return new Outcome.Failed(e.problem());
    }
    RequestId id = op.id();
    if (id != null) {
      context.rememberWrite(datastore, cell, id, Deduplication.ofSuccess(op));
    }
    ItemWrite item = op.item();
    return new Outcome.Written(
        cell.version(),
        cell.position(),
        false,
        op.needsResult() || (item != null && item.returnsNew()) ? body : null,
        item != null && item.returnsOld() ? old : null);
  }
}
