package dev.cellar.transaction;

import static dev.cellar.model.ReadConsistency.STALE;
import static dev.cellar.model.ReadConsistency.STRONG;
import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.Snapshot;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.state.Blocked;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Reads beside transactions that have not finished. */
class ReadInterleavingsTest extends Interleavings {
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
}
