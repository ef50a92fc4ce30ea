package dev.cellar.transaction;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Attempt;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.RequestId;
import dev.cellar.shard.intents.Prepare;
import dev.cellar.shard.intents.Resolve;
import dev.cellar.shard.intents.Share;
import dev.cellar.shard.intents.Vote;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One request's attempts at a transaction. Each prepares on the shards other than the ledger's,
 * commits at the ledger, and then has the intents applied or dropped.
 */
final class TwoPhaseCommit {
  /** Longer than a request lasts, even on a shard whose clock a read has moved ahead. */
  private static final long WINDOW_MICROS = Attempt.MAX_WINDOW_MICROS * 2 / 3;

  /** The time that winding up gets, when the request's own has run out. */
  private static final long GRACE_MILLIS = 1500;

  private static final int MAX_UNTIMELY = 3;
  private static final int NONE = -1;

  private final Participants participants;
  private final Ledger ledger;
  private final TransactionKey key;
  private final boolean keyed;
  private final long admitted;
  private final Deadline deadline;
  private final TransactionPlan plan;
  private long clock;
  private long clockAtNanos = Environment.current().nanoTime();
  private int untimely;
  private boolean parted;
  private int contended = NONE;

  /** {@code keyed} says that other requests may have the same key. */
  TwoPhaseCommit(
      Participants participants,
      Ledger ledger,
      TransactionKey key,
      boolean keyed,
      long admitted,
      Deadline deadline) {
    this.participants = participants;
    this.ledger = ledger;
    this.key = key;
    this.keyed = keyed;
    this.admitted = admitted;
    this.deadline = deadline;
    plan = participants.plan();
    clock = admitted;
  }

  Conclusion run() {
    while (true) {
      String id = RequestId.random(Environment.current().random()).text();
      long now = clock + (Environment.current().nanoTime() - clockAtNanos) / 1000;
      Attempt attempt =
          new Attempt(new RequestId(id, key.lifetime()), key.row(), admitted, now + WINDOW_MICROS);
      Conclusion conclusion = attempt(attempt);
      if (conclusion != null) {
        return conclusion;
      }
    }
  }

  /** Null if it has aborted, and another should be made. */
  private @Nullable Conclusion attempt(Attempt attempt) {
    List<Participants.Group> groups = participants.groups(plan.ops(), parted);
    Participants.Group own = ledgersOwn(groups);
    Tally votes = new Tally(plan.ops().size());
    prepare(attempt, groups.stream().filter(it -> !it.equals(own)).toList(), votes);
    if (!votes.allYes()) {
      release(attempt, votes);
      return mayRetry(votes) ? null : giveUp(attempt, votes);
    }
    List<PlacedOp> ops = own == null ? List.of() : own.ops();
    LedgerVerdict verdict;
    try {
      verdict = ledger.commit(commit(attempt, ops, groups, votes), deadline);
    } catch (ProblemException e) {
      votes.fail(e.problem());
      try {
        verdict = ledger.abort(attempt, 0, null, windingUp());
      } catch (ProblemException _) {
        if (e.problem().doubtful()) {
          return new Conclusion.Failed(e.problem(), null); // The shards will ask the ledger.
        }
        release(attempt, votes); // No copy of the Commit has been carried out, or ever will be.
        return Conclusion.Failed.certain(e.problem());
      }
    }
    return switch (verdict) {
      case LedgerVerdict.Committed committed -> {
        if (committed.by(attempt)) {
          votes.set(ops, committed.outcomes());
          yield new Finisher(participants, committed.entry(), key, windingUp()).first(votes);
        }
        release(attempt, votes);
        yield repeat(committed.entry());
      }
      case LedgerVerdict.Rejected(var reason) -> {
        release(attempt, votes);
        if (reason != null) {
          votes.add(ops, reason);
        }
        yield mayRetry(votes) ? null : failure(votes);
      }
    };
  }

  /** The group that the ledger's shard decides as it commits, if any. */
  private Participants.@Nullable Group ledgersOwn(List<Participants.Group> groups) {
    String shard = ledger.shardOf(key.row());
    return groups.stream()
        .filter(
            it -> !parted && it.shard().equals(shard) && (groups.size() == 1 || !isContended(it)))
        .findAny()
        .orElse(null);
  }

  /**
   * Asks the shards at once. One that turned the last attempt away goes first and alone, since an
   * attempt without locks may wait for its turn there.
   */
  private void prepare(Attempt attempt, List<Participants.Group> groups, Tally votes) {
    List<List<Participants.Group>> waves = new ArrayList<>();
    groups.stream().filter(this::isContended).forEach(it -> waves.add(List.of(it)));
    waves.addAll(participants.waves(groups.stream().filter(it -> !isContended(it)).toList()));
    for (int i = 0; i < waves.size() && votes.allYes(); i++) {
      boolean alone = i == 0 && waves.get(i).size() == 1;
      Parallel.map(waves.get(i), group -> ask(group, new Share(attempt, group.ops(), alone)))
          .forEach(answer -> answer.accept(votes));
    }
  }

  private Consumer<Tally> ask(Participants.Group group, Share share) {
    try {
      Vote vote = participants.call(group, new Prepare(share), deadline);
      return votes -> votes.add(group.ops(), vote);
    } catch (ProblemException e) {
      return votes -> votes.fail(e.problem());
    }
  }

  private Commit commit(
      Attempt attempt, List<PlacedOp> own, List<Participants.Group> groups, Tally votes) {
    Commit.Prepared prepared = null;
    if (!votes.holding().isEmpty()) {
      LedgerEntry.Spread spread =
          new LedgerEntry.Spread(
              groups.stream()
                  .filter(group -> group.ops().stream().anyMatch(it -> it.op().writes()))
                  .map(Participants.Group::shard)
                  .distinct()
                  .toList(),
              plan.ops().stream()
                  .filter(it -> it.op().writes())
                  .map(it -> plan.datastoreOf(it).name())
                  .distinct()
                  .toList());
      List<Long> versions = votes.outcomes().stream().map(LedgerEntry::versionOf).toList();
      prepared = new Commit.Prepared(votes.time(), versions, votes.sizes(), spread);
    }
    Share share = new Share(attempt, own, prepared == null);
    return new Commit(ledger.datastore().id(), share, plan.fingerprint(), prepared, admitted);
  }

  /** Drops the intents of an attempt that cannot commit. Their shards would do so in time. */
  private void release(Attempt attempt, Tally votes) {
    try {
      participants.resolve(
          attempt.id(), Resolve.ABORTED, votes.holding(), Deadline.inMillis(GRACE_MILLIS));
    } catch (ProblemException _) {
      // It only saves others the wait.
    }
  }

  /** Learns from an attempt that has aborted, and says whether to make another. */
  private boolean mayRetry(Tally votes) {
    switch (votes.obstacle()) {
      case Vote.Parted _ -> parted = true;
      case Vote.Yield _ -> contended = votes.obstructed();
      case Vote.Untimely _ -> takeLedgersClock(votes);
      case Vote.Yes _, Vote.No _ -> throw new IllegalStateException("that is no obstacle");
      case null -> {}
    }
    return votes.refusal() == null
        && votes.error() == null
        && untimely < MAX_UNTIMELY
        && !deadline.passed();
  }

  /** Another shard's would not do: the ledger cannot abort what is far ahead of its own. */
  private void takeLedgersClock(Tally votes) {
    untimely++;
    try {
      clock = ledger.clockAt(key.row(), deadline);
      clockAtNanos = Environment.current().nanoTime();
    } catch (ProblemException e) {
      votes.fail(e.problem());
    }
  }

  /**
   * Ends a request before its Commit. An earlier one with the key may have committed, and so have
   * caused this failure, or may still be on its way. So the failure goes through the ledger.
   */
  private Conclusion giveUp(Attempt attempt, Tally votes) {
    if (keyed) {
      try {
        if (ledger.abort(attempt, plan.fingerprint(), votes.refusal(), windingUp())
            instanceof LedgerVerdict.Committed(var entry, _)) {
          return repeat(entry);
        }
      } catch (ProblemException e) {
        return Conclusion.Failed.certain(e.problem());
      }
    }
    return failure(votes);
  }

  private Conclusion failure(Tally votes) {
    Vote.No refusal = votes.refusal();
    Problem error = votes.error();
    if (refusal != null) {
      return Conclusion.Failed.of(refusal);
    }
    if (error != null) {
      return Conclusion.Failed.certain(error);
    }
    if (votes.obstacle() instanceof Vote.Yield) {
      return Conclusion.Failed.CONFLICT;
    }
    String cause =
        untimely == MAX_UNTIMELY
            ? "the shards' clocks are too far apart"
            : "its shards are too slow";
    return Conclusion.Failed.certain(
        new Problem(ErrorCode.UNAVAILABLE, "the transaction could not commit: " + cause));
  }

  private Conclusion repeat(LedgerEntry entry) {
    return entry.fingerprint() == plan.fingerprint()
        ? new Finisher(participants, entry, key, windingUp()).repeat()
        : new Conclusion.Failed(
            new Problem(
                ErrorCode.IDEMPOTENCY_CONFLICT,
                "a transaction with other operations has committed under this key"),
            null);
  }

  private boolean isContended(Participants.Group group) {
    return group.ops().stream().anyMatch(it -> it.index() == contended);
  }

  private Deadline windingUp() {
    return deadline.millisLeft() > GRACE_MILLIS ? deadline : Deadline.inMillis(GRACE_MILLIS);
  }
}
