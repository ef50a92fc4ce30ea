package dev.cellar.transaction;

import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.Attempt;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.intents.Share;
import dev.cellar.shard.intents.Vote;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Late, lost and repeated messages, and crashes between the steps of a commit. */
class VerdictInterleavingsTest extends Interleavings {
  @Test
  void aLateCopyOfPrepareIsNotAppliedAgain() {
    play(() -> {
      script.advanceClock("s2", 5 * SECOND);
      ByHand transfer = transfer("s2").prepareAll();
      transfer.commit();
      assertThat(transfer.prepare(0)).isEqualTo(new Vote.Yield(true));
      transfer.apply();

      assertThat(transfer.prepare(0)).isInstanceOf(Vote.Yes.class);
      recover();

      assertThat(balances()).containsExactly(-1L, 1L);
    });
  }

  @Test
  void aFrozenCoordinatorCannotCommitEvenOnceTheAbortIsForgotten() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      recover();

      assertThat(transfer.tryCommit()).isEqualTo(new LedgerVerdict.Rejected(null));
      script.advanceClock("s2", 400 * SECOND);
      assertThat(transfer.tryCommit()).isInstanceOf(LedgerVerdict.Rejected.class);
      assertThat(balances()).containsExactly(0L, 0L);
    });
  }

  @Test
  void anAbortThatWouldBeForgottenBeforeTheDeadlineIsNotGiven() {
    play(() -> {
      Attempt near = transfer("s2").attempt;
      Attempt far =
          new Attempt(near.id(), near.ledgerRow(), near.age(), near.deadline() + 400 * SECOND);

      assertThatThrownBy(() -> new Ledger(router).abort(far, 0, null, Deadline.inMillis(200)))
          .hasMessageContaining("minutes apart");
    });
  }

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true", "false, false"})
  void onceCommitIsSentOnlyTheLedgerSaysAbort(boolean arrives, boolean ledgerAnswersLater) {
    play(() -> {
      script.filter((type, handled) ->
          type.equals("Commit")
              ? arrives && !handled
              : !type.equals("Abort") || ledgerAnswersLater);

      Conclusion told = run(ByHand.keyOn(router, "s2"), add("a", -1), add("n", 1));

      assertThat(codeOf(told))
          .isEqualTo(
              !ledgerAnswersLater
                  ? ErrorCode.OUTCOME_UNKNOWN
                  : arrives ? null : ErrorCode.UNAVAILABLE);
      assertThat(script.locked()).isEqualTo(!ledgerAnswersLater);
      script.filter((_, _) -> true);
      recover();
      assertThat(balances()).isEqualTo(arrives ? List.of(-1L, 1L) : List.of(0L, 0L));
    });
  }

  @Test
  void aCopyOfARejectedCommitCannotSucceed() {
    play(() -> {
      ByHand older = new ByHand(router, "s2", add("n", 0)).prepareAll();
      script.pause(1);
      ByHand transfer = transfer("s2");
      long time = ((Vote.Yes) transfer.prepare(0)).time();
      Ledger ledger = new Ledger(router);
      var prepared =
          new Commit.Prepared(
              time, List.of(1L, 0L), Vote.Sizes.NONE, new LedgerEntry.Spread(List.of(), List.of()));
      Share own = new Share(transfer.attempt, transfer.plan.ops().subList(1, 2), false);
      Commit commit =
          new Commit(ledger.datastore().id(), own, 1, prepared, router.pauseGuard().admit());
      assertThat(ledger.commit(commit, ShardRouter.deadline()))
          .isEqualTo(new LedgerVerdict.Rejected(new Vote.Yield(false)));
      older.commit();
      older.apply();

      assertThat(ledger.commit(commit, ShardRouter.deadline()))
          .isInstanceOf(LedgerVerdict.Rejected.class);
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"s1", "s2"})
  void aRetryIsNotRefusedByItsOwnFirstSuccess(String ledgerShard) {
    play(() -> {
      TransactionKey key = ByHand.keyOn(router, ledgerShard);
      CellOp[] ops = {CellOp.put(key("a"), Bytes.utf8("1"), Condition.ABSENT), add("n", 1)};
      var first = (Conclusion.Done) run(key, ops);

      var again = (Conclusion.Done) run(key, ops);

      assertThat(again.repeated()).isTrue();
      assertThat(again.time()).isEqualTo(first.time());
      script.filter((type, _) -> !type.equals("Abort") && !type.equals("Commit"));
      assertThat(codeOf(run(key, ops))).isIn(ErrorCode.UNAVAILABLE, ErrorCode.OUTCOME_UNKNOWN);
    });
  }

  @Test
  void aRefusalBindsARequestThatIsStillOnItsWay() {
    play(() -> {
      ByHand delayed =
          new ByHand(
              router,
              "s2",
              check("a", new Condition(Condition.Kind.PRESENT, List.of())),
              add("n", 1));
      assertThat(codeOf(new Coordinator(router).run(delayed.plan, delayed.key)))
          .isEqualTo(ErrorCode.PRECONDITION_FAILED);
      Script.plain(router, add("a", 1));

      assertThat(delayed.prepareAll().tryCommit()).isInstanceOf(LedgerVerdict.Rejected.class);
    });
  }

  @Test
  void aCommitInOneStepIsFoundAfterItsCellsAndItsRowHaveParted() {
    play(() -> {
      TransactionKey key = ByHand.keyOn(router, "s1");
      List<String> sent = new ArrayList<>();
      script.filter((type, handled) -> !handled || sent.add(type));
      var first = (Conclusion.Done) run(key, add("a", -1), add("b", 1));
      assertThat(sent).containsExactly("Commit");
      script.split("b");
      script.move("t", key("b").token(), "s2");
      script.move(DatastoreNames.LEDGER, LedgerRow.key(key.row()).token(), "s2");

      var again = (Conclusion.Done) run(key, add("a", -1), add("b", 1));

      assertThat(again.repeated()).isTrue();
      assertThat(positions(again)).isEqualTo(positions(first));
      assertThat(List.of(balance("a"), balance("b"))).containsExactly(-1L, 1L);
    });
  }

  /** The shard s2 has the ledger's row, and s1 is the participant. */
  @ParameterizedTest
  @CsvSource(
      value = {"s1", "s2", "coordinator"},
      nullValues = "coordinator")
  void aCrashAtAnyStepHoldsCellsForSecondsAndLeavesAllOrNothing(String victim) {
    play(() -> {
      script.startRecovery();
      long moved = 0;
      for (String step : List.of("Prepare", "Commit", "Resolve")) {
        for (boolean after : List.of(false, true)) {
          TransactionKey key = ByHand.keyOn(router, "s2");
          AtomicBoolean struck = new AtomicBoolean();
          script.filter((type, handled) -> {
            if (type.equals(step) && handled == after && !struck.getAndSet(true)) {
              script.crash(victim);
            }
            return true;
          });
          var _ =
              script.begin(other ->
                  new Coordinator(other)
                      .run(Script.plan(other, List.of(add("a", -1), add("n", 1))), key));
          script.pause(4000);

          assertThat(struck).isTrue();
          assertThat(script.locked()).as("%s %s", step, after).isFalse();
          assertThat(balance("a")).isEqualTo(-balance("n"));
          assertThat(run(key, add("a", -1), add("n", 1))).isInstanceOf(Conclusion.Done.class);
          moved++;
          assertThat(balances()).containsExactly(-moved, moved);
        }
      }
    });
  }

  private static List<Long> positions(Conclusion.Done done) {
    return done.outcomes().stream().map(it -> ((Outcome.Written) it).position()).toList();
  }
}
