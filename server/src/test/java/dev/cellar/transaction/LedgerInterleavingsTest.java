package dev.cellar.transaction;

import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.shard.intents.Vote;
import java.util.List;
import org.junit.jupiter.api.Test;

/** When the ledger may forget a commit. */
class LedgerInterleavingsTest extends Interleavings {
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
}
