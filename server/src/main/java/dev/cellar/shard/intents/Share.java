package dev.cellar.shard.intents;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.model.Attempt;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.LockWaits;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.CellDecision;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.claims.UniqueCheck;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.LargeReads;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The operations of a transaction that go to one shard, and how that shard decides them.
 *
 * <p>Waiting follows wait-die: a transaction that may hold locks waits only for younger ones, and
 * otherwise yields. One that holds none may wait for any, and nobody with locks waits for it. So no
 * wait is part of a cycle. A waiter holds back younger transactions, so the oldest always gets on.
 *
 * @param alone whether the transaction has no locks, and is asking for no others meanwhile
 */
public record Share(Attempt attempt, List<PlacedOp> ops, boolean alone) {
  private static final Outcome.Failed OLD_VERSION =
      Outcome.Failed.of(
          ErrorCode.VERSION_CONFLICT,
          "in a transaction, a version must be above the cell's latest");

  private enum Turn {
    GO,
    WAIT,
    YIELD,
    /** This attempt has locks here already. Its intent must stay as it is, so it yields too. */
    REPEATED
  }

  public List<ShardOperation.Lookup> lookups() {
    return ops.stream().map(it -> new ShardOperation.Lookup(it.cell(), it.op().id())).toList();
  }

  public long bytes() {
    return 512 + ops.stream().mapToLong(it -> it.op().bytes()).sum();
  }

  /** Counts its traffic, and waits for purging and for large bodies, since the sequencer cannot. */
  public void admit(ShardReplica replica) {
    replica.requireLeading();
    ShardState state = replica.state();
    for (PlacedOp placed : ops) {
      CellKey key = placed.op().key();
      if (owns(state, placed.cell())) {
        replica.traffic().record(state, placed.datastore(), key);
        if (placed.op().writes()) {
          replica.store().pace().await(placed.datastore(), 1);
        } else if (placed.op().kind() == CellOp.Kind.GET) {
          replica
              .readAsIs(view -> view.latest(placed.datastore(), List.of(key)))
              .values()
              .forEach(LargeReads::awaitTurn);
        }
      }
    }
  }

  /**
   * Why it cannot be decided now, if it cannot. It throws {@link Blocked} where it is to wait.
   *
   * @param locking whether it will take locks. If not, it need not let other waiters go first.
   */
  public Optional<Vote> obstacle(DecisionContext context, LockWaits waits, boolean locking) {
    if (!attempt.timelyAt(context.nextPosition())) {
      return Optional.of(new Vote.Untimely());
    }
    if (!ops.stream().allMatch(it -> owns(context.state(), it.cell()))) {
      return Optional.of(new Vote.Parted());
    }
    ops.forEach(it -> context.owner(it.datastore(), it.op().key().token()));
    Predicate<CellRef> heldBack = cell -> locking && waits.holdBack(cell, attempt.age());
    long now = context.now();
    return switch (turn(context.state(), now, heldBack)) {
      case GO -> Optional.empty();
      case YIELD -> Optional.of(new Vote.Yield(false));
      case REPEATED -> Optional.of(new Vote.Yield(true));
      case WAIT ->
          throw new Blocked(
              state -> turn(state, now, heldBack) == Turn.WAIT,
              ops.stream().map(PlacedOp::cell).collect(Collectors.toSet())::contains,
              attempt.age());
    };
  }

  /**
   * Decides each operation as a plain one is decided, and emits the new versions with one time.
   * After a {@link Vote.No} there are no effects.
   *
   * @param others what the transaction's other shares write and get
   */
  public Vote decide(DecisionContext context, long time, Vote.Sizes others) {
    context.shareTime(time);
    List<Outcome> outcomes = new ArrayList<>(ops.size());
    Vote.Sizes sizes = others;
    UniqueCheck unique = new UniqueCheck(context);
    for (PlacedOp placed : ops) {
      unique.note(placed.index(), placed.datastore(), placed.op());
      Outcome outcome = decide(context, placed);
      sizes = sizes.plus(sizeOf(context, placed, outcome));
      Optional<Problem> refusal =
          outcome instanceof Outcome.Failed(var problem) && placed.op().kind() != CellOp.Kind.GET
              ? Optional.of(problem)
              : sizes.excess();
      if (refusal.isPresent()) {
        context.undo();
        return new Vote.No(placed.index(), refusal.get());
      }
      outcomes.add(outcome);
    }
    Optional<UniqueCheck.Refusal> duplicate = unique.together();
    if (duplicate.isPresent()) {
      context.undo();
      return new Vote.No(duplicate.get().index(), duplicate.get().problem());
    }
    return new Vote.Yes(time, outcomes, sizes);
  }

  static boolean owns(ShardState state, CellRef cell) {
    PartitionState part = state.partitionAt(cell.datastore(), cell.key().token());
    return part != null && part.owned();
  }

  private static Outcome decide(DecisionContext context, PlacedOp placed) {
    Optional<Outcome> made = KeyedWrites.made(context, placed);
    if (made.isPresent()) {
      return made.get();
    }
    CellOp op = placed.op().id() == null ? placed.op() : placed.op().withId(null);
    CellOps one = new CellOps(placed.datastore(), List.of(op), false, ReadConsistency.STRONG, 0, 0);
    Outcome outcome =
        new CellDecision(one, Map.of(0, OLD_VERSION), 0, CellDecision.OnLock.SHARE)
            .decide(context)
            .getFirst();
    return outcome instanceof Outcome.Written written && written.repeated() ? OLD_VERSION : outcome;
  }

  private static Vote.Sizes sizeOf(DecisionContext context, PlacedOp placed, Outcome outcome) {
    return switch (outcome) {
      case Outcome.Found(var cell) -> new Vote.Sizes(0, cell.size());
      case Outcome.Written _ ->
          new Vote.Sizes(
              context.head(placed.datastore(), placed.op().key()).orElseThrow().size(), 0);
      case Outcome.Checked _, Outcome.Failed _, Outcome.Aborted _ -> Vote.Sizes.NONE;
    };
  }

  private Turn turn(ShardState state, long now, Predicate<CellRef> heldBack) {
    boolean waits = false;
    boolean yields = false;
    for (PlacedOp placed : ops) {
      CellKey key = placed.op().key();
      for (Intent intent : state.intentsAt(placed.datastore(), key.token())) {
        Intent.Lock lock = intent.lockOn(key);
        if (lock != null && intent.attempt().id().equals(attempt.id())) {
          return Turn.REPEATED;
        }
        // Each operation may move the clock by one, and none may find a shared cell expired.
        if (lock != null
            && (placed.op().writes() || lock.exclusive() || lock.lapsedAt(now + ops.size()))) {
          waits = true;
          yields |= !attempt.olderThan(intent.attempt());
        }
      }
      if (heldBack.test(placed.cell())) {
        waits = true;
        yields = true;
      }
    }
    return yields && !alone ? Turn.YIELD : waits ? Turn.WAIT : Turn.GO;
  }
}
