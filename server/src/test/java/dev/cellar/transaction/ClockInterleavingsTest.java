package dev.cellar.transaction;

import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.ErrorCode;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.Survivors;
import dev.cellar.shard.state.ShardState;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Commit times, where the shards' clocks differ. */
class ClockInterleavingsTest extends Interleavings {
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
  void aWriteStaysAnUpdateThoughItsCellExpiresBeforeTheCommit() {
    play(() -> {
      Script.plain(router, expiring("a", SECOND), expiring("b", SECOND));
      long replaced = get("a").position();
      CellOp putA = CellOp.put(key("a"), Bytes.utf8("2"), Condition.NONE);
      CellOp putB = CellOp.put(key("b"), Bytes.utf8("2"), Condition.NONE);
      ByHand transfer = new ByHand(router, "s2", putA, putB, putB, add("n", 1)).prepareAll();
      script.advanceClock("s1", 2 * SECOND);

      transfer.commit();
      transfer.apply();

      assertThat(get("a").replaces()).isEqualTo(replaced);
      assertThat(get("b").replaces()).isEqualTo(get("b").position() - 1);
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
}
