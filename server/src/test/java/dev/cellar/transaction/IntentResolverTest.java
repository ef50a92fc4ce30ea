package dev.cellar.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.routing.ShardRouter;
import dev.cellar.simulation.Script;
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

  private static CellOp put(String row) {
    return CellOp.put(Script.key(row), Bytes.utf8("1"), Condition.NONE);
  }
}
