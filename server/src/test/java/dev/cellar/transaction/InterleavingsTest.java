package dev.cellar.transaction;

import static dev.cellar.model.ReadConsistency.STALE;
import static dev.cellar.model.ReadConsistency.STRONG;
import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.model.Attempt;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.intents.Share;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.partitions.Survivors;
import dev.cellar.shard.state.Blocked;
import dev.cellar.shard.state.ShardState;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The interleavings that would break the protocol, each played out on a simulated cluster. */
class InterleavingsTest {
  private static final long SECOND = 1_000_000;

  private Script script;
  private ShardRouter router;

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

  @Test
  void anEntryOutlastsItsLifetimeWhileAParticipantIsDown() {
    play(() -> {
      TransactionKey local = ByHand.keyOn(router, "s2");
      assertThat(run(local, add("o", 0))).isInstanceOf(Conclusion.Done.class);
      ByHand transfer = transfer("s2").prepareAll();
      transfer.commit();
      transfer.apply(1);
      script.isolate("s1", true);
      script.startRecovery();
      script.advanceClock("s2", 90_000 * SECOND);
      script.await(() -> !inLedger(local));
      script.pause(7000);
      assertThat(inLedger(transfer.key)).isTrue();

      script.isolate("s1", false);
      script.await(() -> !script.locked());

      assertThat(balances()).containsExactly(-1L, 1L);
      script.await(() -> !inLedger(transfer.key));
    });
  }

  @Test
  void aSurveyLetsGoOnlyOfEntriesThatPrecedeEveryIntent() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      transfer.commit();
      transfer.apply(1);
      script.advanceClock("s2", 90_000 * SECOND);
      LedgerKeeper keeper = new LedgerKeeper(router.directory());

      keeper.step(script.leader("s2"));
      script.pause(3000);
      assertThat(inLedger(transfer.key)).isTrue();

      transfer.apply(0);
      keeper.step(script.leader("s2"));
      script.await(() -> !inLedger(transfer.key));
    });
  }

  @Test
  void aSurveyThatAnIntentHasSlippedThroughCountsForNothing() {
    play(() -> {
      ByHand transfer = transfer("s2");
      long prepared = ((Vote.Yes) transfer.prepare(0)).time();
      LedgerKeeper.Survey early = survey("s2");
      script.move("t", key("a").token(), "s2");
      Catalog catalog = router.directory().catalog();

      assertThat(LedgerKeeper.oldestIntent(catalog, List.of(early, survey("s1")))).isEmpty();
      assertThat(LedgerKeeper.oldestIntent(catalog, List.of(survey("s2"), survey("s1"))))
          .hasValue(prepared);
    });
  }

  @Test
  void noStrongReadMissesAHalfOnceTheOtherIsSeen() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      transfer.commit();
      transfer.apply(1);
      assertThat(balance("n")).isEqualTo(1);
      DatastoreDescriptor datastore = Script.datastore(router);
      var history = new ReadHistory(datastore.id(), key("a"), Long.MAX_VALUE, 10, STRONG);
      var byNumber = new ReadVersion(datastore.id(), key("a"), 1, 0, STRONG);

      List<CompletableFuture<Boolean>> reads =
          List.of(
              script.begin(
                  it -> Script.plain(it, CellOp.get(key("a"))).getFirst() instanceof Outcome.Found),
              script.begin(it ->
                  it.call(datastore, key("a").token(), byNumber, STRONG) instanceof Outcome.Found),
              script.begin(
                  it -> !it.call(datastore, key("a").token(), history, STRONG).cells().isEmpty()));
      script.pause(1000);
      transfer.apply(0);

      assertThat(reads).allMatch(script::result);
    });
  }

  @Test
  void aShardThatOnlyCheckedWritesAfterTheCommitTime() {
    play(() -> {
      script.advanceClock("s2", 5 * SECOND);
      var done =
          (Conclusion.Done)
              run(ByHand.keyOn(router, "s2"), check("a", Condition.ABSENT), add("n", 1));

      var next = (Outcome.Written) Script.plain(router, add("a", 1)).getFirst();

      assertThat(next.position()).isGreaterThan(done.time());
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

  @Test
  void intentsFollowASplitAndAMove() {
    play(() -> {
      ByHand transfer =
          new ByHand(router, "s1", add("a", -2), add("b", 1), add("n", 1)).prepareAll();
      script.split("b");
      script.move("t", key("b").token(), "s2");
      assertThat(Script.plain(router, add("b", 7), add("c", 0)).getFirst())
          .isEqualTo(Outcome.LOCKED);

      long time = transfer.commit();
      transfer.apply();

      assertThat(script.locked()).isFalse();
      assertThat(Stream.of("a", "b", "n").map(this::get))
          .allMatch(it -> it.version() == 1 && it.time() == time);
    });
  }

  @Test
  void aPartitionTakesOnlyTheIntentsThatCanMoveAndBeStored() {
    play(() -> {
      Bytes large = Bytes.utf8('"' + "x".repeat(Limits.MAX_TRANSACTION_BYTES - 2000) + '"');
      List<ByHand> writes =
          Stream.of("a", "b", "c")
              .map(row -> new ByHand(router, "s1", CellOp.put(key(row), large, Condition.NONE)))
              .toList();
      writes.get(0).prepareAll().commit();
      writes.get(1).prepareAll();

      assertThatThrownBy(writes.get(2)::prepareAll)
          .isInstanceOfSatisfying(
              ProblemException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.OVERLOADED));

      script.move("t", key("a").token(), "s2");
      script.restart("s2");
      recover();
      assertThat(get("a").body().equals(large)).isTrue();
      assertThat(get("b")).isNull();
    });
  }

  @Test
  void anErasureWaitsForAColumnThatIsBeingCreated() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      transfer.commit();
      transfer.apply(1);

      var erased =
          script.begin(other -> {
            Script.erase(other, key("a").row());
            return true;
          });
      script.pause(1000);
      transfer.apply(0);
      script.result(erased);

      assertThat(get("a")).isNull();
    });
  }

  @Test
  void noOperationWritesALockedCell() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      long datastore = Script.datastore(router).id();

      assertThatThrownBy(() ->
              script
                  .leader("s1")
                  .submit(it -> it.append(datastore, key("a"), 1, Bytes.utf8("1"), 0)))
          .hasMessage(Blocked.TOO_LONG.detail());

      transfer.commit();
      transfer.apply();
      assertThat(balances()).containsExactly(-1L, 1L);
    });
  }

  /** The lock keeps the expiry and the next version's number, so purging need not skip the cell. */
  @Test
  void aReadThatFindsALockedCellExpiredWaitsEvenOnceItIsPurged() {
    play(() -> {
      Script.plain(router, expiring("a", SECOND), expiring("b", SECOND));
      ByHand transfer =
          new ByHand(
                  router,
                  "s2",
                  check("a", new Condition(Condition.Kind.PRESENT, List.of())),
                  CellOp.put(key("b"), Bytes.utf8("2"), Condition.NONE),
                  add("n", 1))
              .prepareAll();
      assertThat(get("a")).isNotNull();
      long datastore = Script.datastore(router).id();
      script.await(() ->
          script
              .leader("s1")
              .readAsIs(view -> view.latest(datastore, List.of(key("a"), key("b"))))
              .isEmpty());

      var read = script.begin(other -> Script.plain(other, CellOp.get(key("a"))).getFirst());
      script.pause(1000);

      assertThat(read).isNotDone();
      assertThat(new ByHand(router, "s2", check("a", Condition.ABSENT)).prepare(0))
          .isInstanceOf(Vote.Yield.class);
      transfer.commit();
      transfer.apply();
      assertThat(script.result(read)).isEqualTo(Outcome.ABSENT);
      assertThat(get("b").version()).isEqualTo(2);
    });
  }

  @Test
  void newLifetimesCountFromTheCommitAndKeptOnesStay() {
    play(() -> {
      Script.plain(router, expiring("b", 60 * SECOND));
      long kept = get("b").expires();
      script.advanceClock("s2", 5 * SECOND);

      var done =
          (Conclusion.Done)
              run(ByHand.keyOn(router, "s2"), expiring("a", 3 * SECOND), add("b", 1), add("n", 1));

      assertThat(get("a").expires()).isEqualTo(done.time() + 3 * SECOND);
      assertThat(get("b").expires()).isEqualTo(kept);
    });
  }

  @Test
  void aPageShowsNothingNewerThanTheStateThatItTook() {
    play(() -> {
      long datastore = Script.datastore(router).id();
      Script.plain(router, add("a", 0));
      KeyRange row = KeyRange.row(key("a").token(), key("a").row());

      Map<CellKey, CellVersion> shown =
          script
              .leader("s1")
              .read(
                  STRONG,
                  datastore,
                  row,
                  Snapshot.LATEST,
                  view -> {
                    run(ByHand.keyOn(router, "s2"), add("a", -1), add("n", 1));
                    script.leader("s1").store().flush();
                    return view.visible(datastore, List.of(key("a")));
                  });

      assertThat(shown.get(key("a")).version()).isEqualTo(1);
    });
  }

  @Test
  void aScanWaitsForAnIntentAndThenForTheDatabaseToHaveItsVersions() {
    play(() -> {
      Script.plain(
          router, CellOp.put(key("b"), Bytes.utf8('"' + "x".repeat(70_000) + '"'), Condition.NONE));
      ByHand transfer = transfer("s2").prepareAll();
      long time = transfer.commit();
      transfer.apply(1);

      var scan = script.begin(other -> Script.scan(other, Snapshot.LATEST, STRONG, 10));
      var past =
          script.begin(other -> Script.scan(other, new Snapshot(time, time, false), STRONG, 10));
      script.pause(3000);
      assertThat(List.of(scan, past)).noneMatch(CompletableFuture::isDone);
      transfer.apply(0);

      assertThat(script.result(scan)).hasSize(3);
      assertThat(script.result(past)).hasSize(3);
    });
  }

  @Test
  void aLockedCellFailsAloneInItsBatchAndIsNotRemembered() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      CellOp write = add("a", 5).withId(new RequestId("mine", RequestId.Lifetime.DAY));

      List<Outcome> written =
          Script.plain(router, write, add("b", 1), CellOp.get(key("n")), CellOp.get(key("o")));

      assertThat(written.get(1)).isInstanceOf(Outcome.Written.class);
      assertThat(List.of(written.get(0), written.get(2), written.get(3)))
          .containsExactly(Outcome.LOCKED, Outcome.LOCKED, Outcome.ABSENT);
      var alone = script.begin(other -> Script.plain(other, write).getFirst());
      script.pause(2000);
      transfer.commit();
      transfer.apply();
      assertThat(script.result(alone)).isInstanceOf(Outcome.Written.class);
      assertThat(balance("a")).isEqualTo(4);
    });
  }

  @Test
  void checksShareALockUntilAWriteWaitsForIt() {
    play(() -> {
      ByHand first = new ByHand(router, "s2", check("a", Condition.ABSENT)).prepareAll();
      ByHand second = new ByHand(router, "s2", check("a", Condition.ABSENT)).prepareAll();
      assertThat(get("a")).isNull();
      assertThat(new ByHand(router, "s2", add("a", 1)).prepare(0)).isEqualTo(new Vote.Yield(false));
      var write = script.begin(other -> Script.plain(other, add("a", 1)).getFirst());
      script.pause(100);

      assertThat(new ByHand(router, "s2", check("a", Condition.ABSENT)).prepare(0))
          .isEqualTo(new Vote.Yield(false));

      for (ByHand holder : List.of(first, second)) {
        assertThat(write).isNotDone();
        holder.commit();
        holder.apply();
      }
      assertThat(script.result(write)).isInstanceOf(Outcome.Written.class);
    });
  }

  @Test
  void aFollowerServesAPastTimeOnlyWithItsClockAndNoIntent() {
    play(() -> {
      long datastore = Script.datastore(router).id();
      ByHand transfer = transfer("s2").prepareAll();
      long time = transfer.commit();
      long ahead = script.advanceClock("s1", 2 * SECOND);
      script.pause(100);
      ShardReplica follower = script.follower("s1");

      assertThatThrownBy(() -> new ReadVersion(datastore, key("a"), 0, time, STALE).run(follower))
          .hasMessage(Blocked.TOO_LONG.detail());
      assertThatThrownBy(
              () -> new ReadVersion(datastore, key("b"), 0, ahead + SECOND, STALE).run(follower))
          .isInstanceOfSatisfying(
              ProblemException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.NOT_LEADER));

      transfer.apply();
      assertThat(new ReadVersion(datastore, key("a"), 0, time, STALE).run(follower))
          .isInstanceOf(Outcome.Found.class);
    });
  }

  @Test
  void aDropRefusesNewIntentsAndWaitsForOldOnes() {
    play(() -> {
      ByHand transfer = transfer("s2").prepareAll();
      DatastoreDescriptor dropping =
          Script.datastore(router).withState(DatastoreDescriptor.State.DROPPING);

      var drop =
          script.begin(other ->
              other
                  .directory()
                  .callLeader("s1", ConfigureDatastore.of(dropping, "s1"), ShardRouter.deadline()));
      script.pause(200);

      assertThat(drop).isNotDone();
      assertThat(new ByHand(router, "s2", add("b", 1)).prepare(0)).isInstanceOf(Vote.Yield.class);
      transfer.commit();
      transfer.apply(0);
      script.result(drop);
      transfer.apply();
      assertThat(balance("n")).isEqualTo(1);
      assertThat(codeOf(run(null, add("n", 1), add("a", 1))))
          .isEqualTo(ErrorCode.DATASTORE_NOT_FOUND);
    });
  }

  @Test
  void aRecoveredShardStartsAboveEveryLiveClock() {
    play(() -> {
      long ahead = script.advanceClock("s2", 9 * SECOND);
      ShardReplica survivor = script.follower("s1");

      ShardState aligned =
          new Survivors(router.rpc(), router.directory())
              .align(router.directory().catalog(), survivor.id(), survivor.state());

      assertThat(aligned.clock()).isGreaterThanOrEqualTo(ahead);
    });
  }

  @Test
  void wrongClocksCauseAbortsAndNothingWorse() {
    play(() -> {
      script.advanceClock("s1", 3600 * SECOND);
      assertThat(run(null, add("a", 1), add("b", -1))).isInstanceOf(Conclusion.Done.class);

      for (String ledgerShard : List.of("s1", "s2")) {
        assertThat(codeOf(run(ByHand.keyOn(router, ledgerShard), add("a", -1), add("n", 1))))
            .isEqualTo(ErrorCode.UNAVAILABLE);
      }

      assertThat(script.leader("s2").state().clock())
          .isLessThan(script.leader("s1").state().clock() - 3000 * SECOND);
      assertThat(script.locked()).isFalse();
      assertThat(balances()).containsExactly(1L, 0L);
    });
  }

  @Test
  void aShardThatWasOnlyReadWritesAfterWhatWasSeenElsewhere() {
    play(() -> {
      script.advanceClock("s2", 9 * SECOND);
      var seen = (Outcome.Written) Script.plain(router, add("n", 1)).getFirst();
      var read = (Conclusion.Done) run(null, CellOp.get(key("a")), CellOp.get(key("n")));

      var next = (Outcome.Written) Script.plain(router, add("a", 1)).getFirst();

      assertThat(read.time()).isBetween(seen.position(), next.position() - 1);
    });
  }

  @Test
  void aReadWhoseCellsKeepChangingTakesLocks() {
    play(() -> {
      List<String> sent = new ArrayList<>();
      script.filter((type, handled) -> {
        if (handled && sent.add(type) && type.equals("ReadCells")) {
          run(null, add("a", -1), add("n", 1));
        }
        return true;
      });

      var read = (Conclusion.Done) run(null, CellOp.get(key("a")), CellOp.get(key("n")));

      assertThat(
              read.outcomes().stream().mapToLong(it -> balance(((Outcome.Found) it).cell())).sum())
          .isZero();
      assertThat(Collections.frequency(sent, "Commit"))
          .isEqualTo(Collections.frequency(sent, "ReadCells") + 1);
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

  @Test
  void sixteenCallersOnTwoHotAccountsTakeTurns() {
    play(() -> {
      script.startRecovery();
      AtomicBoolean over = new AtomicBoolean();
      List<CompletableFuture<Integer>> callers =
          IntStream.range(0, 16)
              .mapToObj(caller ->
                  script.begin(other -> {
                    List<CellOp> ops =
                        List.of(add(caller < 8 ? "a" : "n", -1), add(caller < 8 ? "n" : "a", 1));
                    int done = 0;
                    for (; !over.get(); done++) {
                      assertThat(
                              new Coordinator(other)
                                  .run(Script.plan(other, ops), TransactionKey.random()))
                          .isInstanceOf(Conclusion.Done.class);
                    }
                    return done;
                  }))
              .toList();

      script.pause(2000);
      over.set(true);
      List<Integer> counts = callers.stream().map(script::result).toList();

      assertThat(Collections.min(counts))
          .isGreaterThan(4)
          .isGreaterThan(Collections.max(counts) / 2);
      assertThat(get("a").version()).isEqualTo(counts.stream().mapToLong(it -> it).sum());
      assertThat(balance("a")).isEqualTo(-balance("n"));
    });
  }

  private void play(Runnable steps) {
    Script.run(started -> {
      script = started;
      router = started.router();
      steps.run();
    });
  }

  private void recover() {
    script.startRecovery();
    script.await(() -> !script.locked());
  }

  private ByHand transfer(String ledgerShard) {
    return new ByHand(router, ledgerShard, add("a", -1), add("n", 1));
  }

  private Conclusion run(TransactionKey key, CellOp... ops) {
    ShardRouter fresh = script.router();
    return new Coordinator(fresh).run(Script.plan(fresh, List.of(ops)), key);
  }

  private LedgerKeeper.Survey survey(String shard) {
    return new LedgerKeeper.SurveyIntents().run(script.leader(shard));
  }

  private boolean inLedger(TransactionKey key) {
    long ledger = new Ledger(router).datastore().id();
    return !script
        .leader("s2")
        .readAsIs(view -> view.latest(ledger, List.of(LedgerRow.key(key.row()))))
        .isEmpty();
  }

  /** Null if it is absent. */
  private CellVersion get(String row) {
    Outcome outcome = Script.plain(router, CellOp.get(key(row))).getFirst();
    return outcome.equals(Outcome.ABSENT) ? null : ((Outcome.Found) outcome).cell();
  }

  private List<Long> balances() {
    return List.of(balance("a"), balance("n"));
  }

  private long balance(String row) {
    return balance(get(row));
  }

  private static long balance(CellVersion cell) {
    return cell == null ? 0 : Long.parseLong(cell.body().text().replaceAll("[^-0-9]", ""));
  }

  private static ErrorCode codeOf(Conclusion conclusion) {
    return conclusion instanceof Conclusion.Failed(var problem, _) ? problem.code() : null;
  }

  private static List<Long> positions(Conclusion.Done done) {
    return done.outcomes().stream().map(it -> ((Outcome.Written) it).position()).toList();
  }

  private static CellOp add(String row, long amount) {
    Bytes steps = Bytes.utf8("[{\"op\":\"incr\",\"path\":\"/n\",\"value\":" + amount + "}]");
    return new CellOp(CellOp.Kind.UPDATE, key(row), steps, Condition.NONE, 0, 0, null);
  }

  private static CellOp check(String row, Condition condition) {
    return new CellOp(CellOp.Kind.CHECK, key(row), null, condition, 0, 0, null);
  }

  private static CellOp expiring(String row, long ttl) {
    return new CellOp(CellOp.Kind.PUT, key(row), Bytes.utf8("{}"), Condition.NONE, 0, ttl, null);
  }
}
