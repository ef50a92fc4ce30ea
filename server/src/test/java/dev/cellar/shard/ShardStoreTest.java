package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Wire;
import dev.cellar.raft.Rpc;
import dev.cellar.storage.StateTable;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShardStoreTest {
  @Test
  void closingStoresNoIndexPastAFailedTransaction() throws InterruptedException {
    try (Rig rig = new Rig()) {
      commit(rig, Rig.creation());
      rig.store.flush();
      long whole = rig.store.durable().index();
      // Both wait their turn. The first then fails, and the second has no rows left to write.
      List<Thread> closers = List.of(new Thread(rig.store::close), new Thread(rig.store::close));
      rig.store.betweenWrites(sql -> {
        closers.forEach(Thread::start);
        await()
            .pollDelay(Duration.ZERO)
            .atMost(Duration.ofMinutes(1))
            .until(() -> closers.stream().allMatch(it -> it.getState() == Thread.State.WAITING));
        sql.execute("DROP TABLE " + rig.store.state().holding(Rig.DATASTORE).table().cells());
        commit(rig, draft -> draft.append(Rig.DATASTORE, Rig.key("k"), 1, Bytes.utf8("1"), 0));
      });
      for (Thread closer : closers) {
        closer.join();
      }
      Checkpoint stored = Checkpoint.decode(rig.database.read(StateTable::readAll)).orElseThrow();
      assertThat(stored.applied().index()).isEqualTo(whole);
    }
  }

  @Test
  void aDatabaseErrorDuringACopyStopsTheStore() {
    try (Rig donor = new Rig();
        Rig rig = new Rig()) {
      commit(donor, Rig.creation());
      donor.store.flush();
      Rpc rpc = new Rpc("donor", null);
      rpc.serve(
          CopyDonor.OpenCopy.class,
          (_, _) -> new CopyDonor.Opened(1, donor.database.read(StateTable::readAll)));
      try (ShardStore store =
          new ShardStore(
              rig.database, Checkpoint.blank(Rig.GROUP), new ShardCopier(rig.database, rpc))) {
        rig.database.write(sql -> sql.execute("DROP TABLE cellar_state"));
        assertThatThrownBy(() -> store.copyFrom("donor")).hasMessageContaining("database failed");
        assertThat(store.failure()).contains("cut short");
      }
    }
  }

  private static void commit(Rig rig, Operation<?> operation) {
    ShardState state = rig.store.state();
    Draft draft = new Draft(null, state, state.clock() + 1);
    operation.decide(draft);
    Batch.Id id = new Batch.Id(1, state.last().counter() + 1);
    assertThat(
            rig.append(1, Wire.encode(new Batch(id, state.last(), draft.now(), draft.effects()))))
        .isTrue();
  }
}
