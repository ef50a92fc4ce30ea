package dev.cellar.transaction;

import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.state.Blocked;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What locks hold back, and how they follow their partitions. */
class LockInterleavingsTest extends Interleavings {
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
  void anItemThatAWriteLeavesAsItIsStaysLockedAndGetsNoVersion() {
    play(() -> {
      Script.plain(router, item("a", "{}"), item("n", "{}"));
      ByHand both =
          new ByHand(router, "s1", item("a", "{}"), item("b", "{}"), item("n", "{}")).prepareAll();
      assertThat(Script.plain(router, add("a", 1), add("c", 0)).getFirst())
          .isEqualTo(Outcome.LOCKED);
      both.commit();
      both.apply();
      assertThat(Stream.of("a", "b", "n").map(this::get)).allMatch(it -> it.version() == 1);

      Conclusion done = run(ByHand.keyOn(router, "s1"), item("a", "{\"n\":1}"), item("n", "{}"));
      assertThat(((Conclusion.Done) done).outcomes().getLast())
          .isEqualTo(new Outcome.Checked(Bytes.utf8("{}")));
      assertThat(Stream.of("a", "n").map(it -> get(it).version())).containsExactly(2L, 1L);
      assertThat(script.locked()).isFalse();
    });
  }

  private static CellOp item(String row, String body) {
    return CellOp.ofItem(
        CellOp.Kind.PUT,
        key(row),
        Bytes.utf8(body),
        new ItemWrite(null, null, List.of(), true, false, false, 0));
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
}
