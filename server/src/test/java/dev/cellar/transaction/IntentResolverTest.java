package dev.cellar.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.routing.ShardRouter;
import dev.cellar.simulation.Script;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Bytes;
import org.junit.jupiter.api.Test;

class IntentResolverTest {
  @Test
  void intentsWhoseLedgerIsDownDoNotKeepOtherCellsLocked() {
    Script.run(script -> {
      ShardRouter router = script.router();
      for (int i = 0; i < IntentResolver.MAX_AT_ONCE; i++) {
        new ByHand(router, "s2", put("a" + i)).prepareAll();
      }
      new ByHand(router, "s1", put("b")).prepareAll();
      script.isolate("s2", true);

      script.startRecovery();

      assertThat(Script.plain(router, CellOp.get(Script.key("b")))).containsExactly(Outcome.ABSENT);
    });
  }

  @Test
  void anIntentThatStaysIsMeasuredAndWarnedOfUntilItIsResolved() {
    Script.run(script -> {
      new ByHand(script.router(), "s2", put("a")).prepareAll();
      script.isolate("s2", true);
      try (BackgroundTasks tasks = new BackgroundTasks()) {
        IntentResolver resolver = new IntentResolver(new Ledger(script.router()), tasks);
        resolver.step(script.leader("s1"));
        assertThat(resolver.oldestMicros()).isZero();
        script.pause(5000);
        resolver.step(script.leader("s1"));
        assertThat(resolver.oldestMicros()).isBetween(3_000_000L, 6_000_000L);
        assertThat(resolver.warnings()).isEmpty();
        script.pause(12_000);
        resolver.step(script.leader("s1"));
        assertThat(resolver.warnings())
            .singleElement()
            .asString()
            .contains("transaction-unresolved", "cells on s1", "from s2");

        script.isolate("s2", false);
        script.await(() -> resolver.step(script.leader("s1")) > 0 && resolver.oldestMicros() == 0);

        assertThat(resolver.warnings()).isEmpty();
        assertThat(script.locked()).isFalse();
      }
    });
  }

  private static CellOp put(String row) {
    return CellOp.put(Script.key(row), Bytes.utf8("1"), Condition.NONE);
  }
}
