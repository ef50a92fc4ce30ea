package dev.cellar.shard.sequencer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.shard.Rig;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.store.StoredRequests;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PendingWritesTest {
  /** A move may bring a refusal after the success that followed it under the same id. */
  @ParameterizedTest
  @ValueSource(strings = {"decided", "accepted", "stored"})
  void anOlderRefusalNeverHidesASuccess(String stage) {
    RequestId id = new RequestId("id", RequestId.Lifetime.DAY);
    Bytes digest = id.digest(Rig.DATASTORE, Rig.key("a"));
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      long now = rig.store.state().clock();
      Effect success =
          new Effect.Remember(
              new RequestRecord(digest, id.lifetime(), Bytes.utf8("a"), 2, now + 2, 1, 0));
      Effect refusal =
          new Effect.Remember(
              new RequestRecord(digest, RequestId.Lifetime.RETRY, Bytes.EMPTY, 3, now + 1, 0, 0));
      if (!stage.equals("decided")) {
        commit(sequencer, success);
      }
      if (stage.equals("stored")) {
        rig.store.flush();
      }
      rig.store.betweenWrites(_ -> {
        PendingWrites pending = new PendingWrites(rig.store);
        pending.add(stage.equals("decided") ? List.of(success, refusal) : List.of(refusal), 1);
        assertThat(new DecisionContext(pending, rig.store.state(), now).recorded(digest, id))
            .map(RequestRecord::version)
            .contains(1L);
        if (!stage.equals("decided")) {
          commit(sequencer, refusal);
          var wanted = new StoredRequests.Wanted(digest, id.lifetime());
          assertThat(rig.store.memory().requests().find(List.of(wanted)).get(digest).version())
              .isOne();
        }
      });
    }
  }

  private static void commit(Sequencer sequencer, Effect effect) {
    sequencer.submit(
        context -> {
          context.emit(effect);
          return true;
        },
        Deadline.inMillis(60_000));
  }
}
