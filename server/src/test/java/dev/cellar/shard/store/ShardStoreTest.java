package dev.cellar.shard.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.catalog.Move;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.Rig;
import dev.cellar.shard.partitions.MoveSource;
import dev.cellar.shard.partitions.MoveTarget;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PendingWrites;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.BatchCodec;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Slot;
import dev.cellar.sql.StateTable;
import dev.cellar.util.Bytes;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ShardStoreTest {
  @Test
  void closingStoresNoIndexPastAFailedTransaction() throws InterruptedException {
    try (Rig rig = new Rig()) {
      commit(rig, Rig.creation());
      rig.store.flush();
      rig.store.requireTables(rig.store.state().datastore(Rig.DATASTORE));
      long whole = rig.store.durable().index();
      // Both wait their turn. The first then fails, and the second has no rows left to write.
      List<Thread> closers = List.of(new Thread(rig.store::close), new Thread(rig.store::close));
      rig.store.betweenWrites(sql -> {
        closers.forEach(Thread::start);
        await()
            .pollDelay(Duration.ZERO)
            .atMost(Duration.ofMinutes(1))
            .until(() -> closers.stream().allMatch(it -> it.getState() == Thread.State.WAITING));
        sql.execute("DROP TABLE " + rig.store.state().datastore(Rig.DATASTORE).table().cells());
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
          SnapshotSender.OpenCopy.class,
          (_, _) -> new SnapshotSender.Opened(1, donor.database.read(StateTable::readAll)));
      try (ShardStore store =
          new ShardStore(
              rig.database, Checkpoint.blank(Rig.GROUP), new SnapshotReceiver(rig.database, rpc))) {
        rig.database.write(sql -> sql.execute("DROP TABLE cellar_state"));
        assertThatThrownBy(() -> store.copyFrom("donor")).hasMessageContaining("database failed");
        assertThat(store.failure()).contains("cut short");
      }
    }
  }

  @Test
  void noVersionIsShownBeforeItsWholeBatchIs() throws Exception {
    List<CellKey> keys = IntStream.range(0, 1000).mapToObj(i -> Rig.key("k" + i)).toList();
    try (Rig rig = new Rig();
        ExecutorService threads = Executors.newSingleThreadExecutor()) {
      commit(rig, Rig.creation());
      Future<?> writing =
          threads.submit(() -> {
            for (long version : LongStream.rangeClosed(1, 10).toArray()) {
              commit(
                  rig,
                  draft ->
                      keys.stream()
                          .map(key -> draft.append(Rig.DATASTORE, key, version, null, 0))
                          .toList());
            }
          });
      do {
        long first = versionOf(rig, keys.getFirst());
        assertThat(versionOf(rig, keys.getLast())).isGreaterThanOrEqualTo(first);
      } while (!writing.isDone());
      writing.get();
    }
  }

  @Test
  void aQueryWaitsForItsOwnRowsAndNoOthers() {
    try (Rig rig = new Rig()) {
      commit(rig, Rig.creation());
      commit(rig, draft -> draft.append(Rig.DATASTORE, Rig.key("a"), 1, null, 0));
      assertThat(storedVersions(rig, "a")).containsExactly(1L);
      rig.store.betweenWrites(_ -> {
        commit(rig, draft -> draft.append(Rig.DATASTORE, Rig.key("b"), 1, null, 0));
        assertThat(storedVersions(rig, "a")).containsExactly(1L);
      });
      assertThat(storedVersions(rig, "b")).containsExactly(1L);

      commit(rig, draft -> draft.append(Rig.DATASTORE, Rig.key("a"), 2, null, 0));
      CellVersion third = new CellVersion(Rig.key("a"), 3, 2, 0, 0, 0, null);
      assertThat(view(rig).predecessor(Rig.DATASTORE, third))
          .map(CellVersion::version)
          .contains(2L);
    }
  }

  @Test
  void aVersionTellsWhatItReplacedAndAnAtomicBatchHasOneTime() {
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      CellOp put = CellOp.put(Rig.key("a"), Bytes.utf8("1"), Condition.NONE);
      Rig.decide(sequencer, false, put, put);
      Rig.decide(
          sequencer,
          true,
          new CellOp(CellOp.Kind.DELETE, put.key(), null, Condition.NONE, 0, 0, null),
          put,
          put);
      List<CellVersion> cells = rig.cells();
      List<Long> at = cells.stream().map(CellVersion::position).toList();

      assertThat(cells)
          .map(CellVersion::time)
          .containsExactly(at.get(0), at.get(1), at.get(2), at.get(2), at.get(2));
      assertThat(cells)
          .map(CellVersion::replaces)
          .containsExactly(0L, at.get(0), at.get(1), 0L, at.get(3));
      List<CellVersion> ofFormat1 =
          cells.stream()
              .map(it ->
                  new CellVersion(
                      it.key(), it.version(), 2, it.position(), 0, it.size(), it.body()))
              .toList();
      assertThat(view(rig).withReplaced(Rig.DATASTORE, ofFormat1))
          .map(CellVersion::replaces)
          .containsExactly(0L, at.get(0), at.get(1), 0L, at.get(3));
    }
  }

  @Test
  void aRequestsRecordOutlastsTheStoreThatTookIt() {
    CellOp put =
        CellOp.put(Rig.key("a"), Bytes.utf8("1"), Condition.NONE)
            .withId(new RequestId("id", RequestId.Lifetime.RETRY));
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      Rig.decide(sequencer, false, put);
      rig.store.flush();
      var wanted =
          new StoredRequests.Wanted(put.id().digest(Rig.DATASTORE, put.key()), put.id().lifetime());
      try (ShardStore reopened =
          new ShardStore(rig.database, rig.store.latest().checkpoint(), null)) {
        for (ShardStore store : List.of(rig.store, reopened)) {
          assertThat(store.memory().requests().mayHave(wanted)).isTrue();
          assertThat(store.memory().requests().find(List.of(wanted)).get(wanted.digest()).version())
              .isOne();
        }
      }
    }
  }

  /** A scan hands each cell on as it reads it, so a second run would give some twice. */
  @Test
  void aQueryWithoutASnapshotRunsOnceThoughACommitComesBetween() {
    try (Rig rig = new Rig()) {
      commit(rig, Rig.creation());
      AtomicInteger runs = new AtomicInteger();
      view(rig)
          .queryAtSnapshot(
              Rig.DATASTORE,
              KeyRange.ALL,
              _ -> {
                rig.database.write(_ -> {});
                return runs.incrementAndGet();
              });
      assertThat(runs).hasValue(1);
    }
  }

  /** Writes are decided as soon as the take-over is, which is before any replica applies that. */
  @Test
  void aCellThatWasFetchedAfterItsPartitionLeftIsForgottenBeforeItComesBack() {
    CellRef ref = new CellRef(Rig.DATASTORE, Rig.key("a"));
    try (Rig rig = new Rig()) {
      commit(rig, Rig.creation());
      commit(rig, draft -> draft.append(Rig.DATASTORE, ref.key(), 1, Bytes.utf8("1"), 0));
      List<Slot> rows = rig.cells().stream().map(Slot::of).toList();
      MoveSource source =
          new MoveSource(new Move(10, Rig.DATASTORE, 2, "s1", "s2", Move.Phase.COPYING));
      commit(rig, source::begin);
      commit(rig, source::fence);
      commit(rig, source::release);
      rig.store.memory().latestCells().prefetch(List.of(ref));
      commitEffect(rig, new Effect.Remove(Rig.DATASTORE, 2, rows, List.of(), 0, 0));
      rig.store.flush();
      commitEffect(rig, new Effect.ForgetPart(Rig.DATASTORE, 2));

      Move back = new Move(11, Rig.DATASTORE, 2, "s2", "s1", Move.Phase.COPYING);
      commit(rig, new MoveTarget.Stage(back, Rig.DEFINITION, TokenRange.ALL));

      assertThat(
              rig.store
                  .memory()
                  .latestCells()
                  .get(rig.store.state().table(Rig.DATASTORE), List.of(ref.key())))
          .isEmpty();
    }
  }

  @Test
  void oneLookUpHoldsOnlySomeOfTheCachedBodies() {
    List<CellKey> keys = IntStream.range(0, 200).mapToObj(i -> Rig.key("k" + i)).toList();
    Bytes body = Bytes.utf8("1".repeat(60_000));
    try (Rig rig = new Rig()) {
      commit(rig, Rig.creation());
      commit(
          rig,
          draft -> keys.stream().map(key -> draft.append(Rig.DATASTORE, key, 1, body, 0)).toList());
      rig.store.flush();
      ReadView view = view(rig);
      Collection<CellVersion> found = view.latest(Rig.DATASTORE, keys).values();

      assertThat(found.stream().filter(CellVersion::loaded).count() * body.length())
          .isBetween(1L, 8L << 20);
      assertThat(found)
          .hasSize(200)
          .allMatch(it -> body.equals(view.load(Rig.DATASTORE, it).body()));
    }
  }

  private static void commitEffect(Rig rig, Effect effect) {
    commit(
        rig,
        draft -> {
          draft.emit(effect);
          return true;
        });
  }

  private static List<Long> storedVersions(Rig rig, String row) {
    CellKey key = Rig.key(row);
    return view(rig)
        .queryTogether(
            Rig.DATASTORE,
            KeyRange.row(key.token(), key.row()),
            reader -> reader.history(key, 9, 9))
        .stream()
        .map(CellVersion::version)
        .toList();
  }

  private static ReadView view(Rig rig) {
    return new ReadView(rig.store, rig.store.latest(), ReadConsistency.STRONG, 0, 0);
  }

  private static long versionOf(Rig rig, CellKey key) {
    CellVersion head = view(rig).latest(Rig.DATASTORE, List.of(key)).get(key);
    return head == null ? 0 : head.version();
  }

  private static void commit(Rig rig, ShardOperation<?> operation) {
    ShardState state = rig.store.state();
    DecisionContext draft =
        new DecisionContext(new PendingWrites(rig.store), state, state.clock() + 1);
    operation.decide(draft);
    EffectBatch.Id id = new EffectBatch.Id(1, state.last().counter() + 1);
    assertThat(
            rig.append(
                1,
                BatchCodec.encode(new EffectBatch(id, state.last(), draft.now(), draft.effects()))))
        .isTrue();
  }
}
