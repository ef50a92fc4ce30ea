package dev.cellar.shard.sequencer;

import static dev.cellar.shard.Rig.decide;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.raft.ReplicatedLog;
import dev.cellar.shard.Rig;
import dev.cellar.shard.cells.CellDecision;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.Checkpoint;
import dev.cellar.sql.StateTable;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SequencerTest {
  private record Proposal(long term, Bytes data, CompletableFuture<Boolean> answer) {}

  /**
   * Clients append with request ids while the log loses, delays, repeats and reorders entries, and
   * keeps outcomes from the leader. Each append must take effect once, with the version it was
   * told.
   */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void anUnrulyLogNeitherLosesNorRepeatsAWrite(long seed) throws Exception {
    Random random = new Random(seed);
    BlockingQueue<Proposal> proposals = new LinkedBlockingQueue<>();
    Map<Bytes, Long> acknowledged = new ConcurrentHashMap<>();
    try (Rig leader = new Rig();
        Rig follower = new Rig();
        ExecutorService clients = Executors.newVirtualThreadPerTaskExecutor()) {
      Supplier<Sequencer> reign =
          () ->
              leader.lead(
                  1,
                  data -> {
                    Proposal proposal = new Proposal(1, data, new CompletableFuture<>());
                    proposals.add(proposal);
                    return proposal.answer;
                  },
                  Deadline.inMillis(0));
      AtomicReference<Sequencer> sequencer = new AtomicReference<>(reign.get());
      List<Future<?>> running =
          IntStream.range(0, 6)
              .<Future<?>>mapToObj(
                  client -> clients.submit(() -> appendMany(client, sequencer, acknowledged)))
              .toList();

      List<Proposal> late = new ArrayList<>();
      int ignored = 0;
      while (!running.stream().allMatch(Future::isDone)) {
        Proposal next =
            !late.isEmpty() && random.nextInt(6) == 0
                ? late.remove(random.nextInt(late.size()))
                : proposals.poll(1, TimeUnit.MILLISECONDS);
        int fate = random.nextInt(12);
        if (next != null && fate <= 1) {
          late.add(next);
        }
        if (next != null && fate != 0) {
          boolean accepted = leader.append(next.term, next.data);
          assertThat(follower.append(next.term, next.data)).isEqualTo(accepted);
          ignored += accepted ? 0 : 1;
          next.answer.complete(accepted && fate != 1);
        } else if (next != null) {
          next.answer.complete(false);
        }
        if (sequencer.get().ended()) {
          sequencer.set(reign.get());
        }
      }
      for (Future<?> client : running) {
        client.get();
      }
      proposals.forEach(proposal -> proposal.answer.complete(false));
      sequencer.get().close();

      assertThat(ignored).isPositive();
      assertThat(
              leader.cells().stream()
                  .collect(Collectors.toMap(CellVersion::body, CellVersion::version)))
          .hasSize(6 * 50)
          .isEqualTo(acknowledged);
      assertThat(follower.cells()).isEqualTo(leader.cells());
      assertThat(
              Checkpoint.decode(follower.database.read(StateTable::readAll)).orElseThrow().state())
          .isEqualTo(leader.store.state());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDelayedCopyOfARefusedWriteStaysRefused(boolean atomic) {
    CellOp claim =
        CellOp.put(Rig.key("k"), Bytes.utf8("2"), Condition.ABSENT)
            .withId(new RequestId("claim", RequestId.Lifetime.RETRY));
    CellOp delete = new CellOp(CellOp.Kind.DELETE, Rig.key("k"), null, Condition.NONE, 0, 0, null);
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      Function<CellOp, Outcome> run = op -> decide(sequencer, atomic, op).getFirst();
      assertThat(run.apply(CellOp.put(Rig.key("k"), Bytes.utf8("1"), Condition.NONE)))
          .isInstanceOf(Outcome.Written.class);
      assertThat(run.apply(claim)).isNotInstanceOf(Outcome.Written.class);
      assertThat(run.apply(delete)).isInstanceOf(Outcome.Written.class);
      rig.store.flush();

      DatastoreState before = rig.store.state().datastore(Rig.DATASTORE);
      assertThat(run.apply(claim)).isNotInstanceOf(Outcome.Written.class);
      assertThat(rig.store.state().datastore(Rig.DATASTORE))
          .as("the refusal is not renewed")
          .isEqualTo(before);
      assertThat(run.apply(claim.withId(new RequestId("another", RequestId.Lifetime.RETRY))))
          .isInstanceOf(Outcome.Written.class);
    }
  }

  @Test
  void aRefusedWriteStaysRefusedBehindItsOwnBatchsWriteOfThatCell() {
    CellOp put = CellOp.put(Rig.key("k"), Bytes.utf8("1"), Condition.NONE);
    RequestId id = new RequestId("delete", RequestId.Lifetime.RETRY);
    CellOp delete = new CellOp(CellOp.Kind.DELETE, Rig.key("k"), null, Condition.NONE, 0, 0, id);
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      assertThat(decide(sequencer, false, delete)).containsExactly(Outcome.ABSENT);
      assertThat(decide(sequencer, false, put, delete).getLast()).isEqualTo(Outcome.ABSENT);
      assertThat(rig.cells()).map(CellVersion::body).containsExactly(Bytes.utf8("1"));
    }
  }

  @Test
  void aKeyThatTheTableCannotHoldIsNeverProposed() {
    DecisionContext draft = new DecisionContext(null, ShardState.EMPTY, 1);
    Rig.creation().decide(draft);
    draft.append(Rig.DATASTORE, Rig.key("k".repeat(512)), 1, null, 0);
    assertThatThrownBy(() -> draft.append(Rig.DATASTORE, Rig.key("k".repeat(513)), 1, null, 0))
        .hasMessageContaining("too long");
  }

  @Test
  void aBatchThatLandsInALaterTermIsIgnored() {
    try (Rig rig = new Rig();
        Sequencer sequencer =
            rig.lead(
                1,
                data -> CompletableFuture.completedFuture(rig.append(2, data)),
                Deadline.inMillis(0))) {
      assertThatThrownBy(() -> sequencer.submit(Rig.creation(), Deadline.inMillis(10_000)))
          .isInstanceOf(ProblemException.class);
      assertThat(rig.store.applied().index()).isZero();
      assertThat(rig.store.state()).isEqualTo(ShardState.EMPTY);
    }
  }

  @Test
  void theLeaseRunsFromTheProposalAndASuccessorWaitsItOut() throws InterruptedException {
    BlockingQueue<Proposal> proposals = new LinkedBlockingQueue<>();
    Deadline first = Deadline.inMillis(LeaseTerms.STANDARD.waitMillis());
    try (Rig rig = new Rig();
        Sequencer sequencer =
            rig.lead(
                1,
                data -> {
                  Proposal proposal = new Proposal(1, data, new CompletableFuture<>());
                  proposals.add(proposal);
                  return proposal.answer;
                },
                first)) {
      Proposal slow = proposals.take();
      assertThat(first.passed()).isTrue();
      assertThat(LeaseTerms.STANDARD.waitMillis()).isGreaterThan(LeaseTerms.STANDARD.leaseMillis());

      Deadline lapsed = Deadline.inMillis(LeaseTerms.STANDARD.leaseMillis());
      await().until(lapsed::passed);
      slow.answer.complete(rig.append(1, slow.data));
      assertThat(sequencer.holdsLease()).isFalse();

      await()
          .atMost(Duration.ofSeconds(60))
          .until(() -> {
            Proposal prompt = proposals.take();
            prompt.answer.complete(rig.append(1, prompt.data));
            return sequencer.holdsLease();
          });
    }
  }

  @Test
  void aLeaderSurrendersItsOwnLeaseButNotItsPredecessors() {
    try (Rig rig = new Rig()) {
      ReplicatedLog.Proposer log = data -> CompletableFuture.completedFuture(rig.append(1, data));
      try (Sequencer waiting = rig.lead(1, log, Deadline.inMillis(60_000))) {
        waiting.surrender();
      }
      assertThat(rig.store.surrendered()).isFalse();

      try (Sequencer serving = rig.leadAlone()) {
        serving.surrender();
        assertThat(serving.holdsLease()).isFalse();
        await().until(rig.store::surrendered);
      }
      try (Sequencer next = rig.lead(1, log, Deadline.inMillis(0))) {
        next.submit(put("k", "1"), Deadline.inMillis(60_000));
        assertThat(rig.store.surrendered()).isFalse();
      }
    }
  }

  @Test
  void aFailedTransactionStopsTheStoreAndSkipsNothing() {
    try (Rig rig = new Rig();
        Sequencer sequencer =
            rig.lead(
                1,
                data ->
                    CompletableFuture.supplyAsync(() -> rig.append(1, data))
                        .exceptionally(_ -> false),
                Deadline.inMillis(0))) {
      sequencer.submit(Rig.creation(), Deadline.inMillis(10_000));
      sequencer.submit(put("k", "0"), Deadline.inMillis(10_000)); // The next needs no look-up.
      rig.store.flush();
      rig.database.write(sql -> sql.execute("DROP TABLE cells_1_t"));
      sequencer.submit(put("k", "1"), Deadline.inMillis(10_000));
      long index = rig.store.latest().lastEffect();

      assertThatThrownBy(rig.store::flush).hasMessageContaining("cells_1_t");
      assertThatThrownBy(() -> rig.append(1, null)).hasMessageContaining("cells_1_t");
      assertThat(rig.store.durable().index()).isLessThan(index);
    }
  }

  private static void appendMany(
      int client, AtomicReference<Sequencer> sequencer, Map<Bytes, Long> acknowledged) {
    untilDone(sequencer, Rig.creation());
    for (int i = 0; i < 50; i++) {
      String body = "[" + client + "," + i + "]";
      acknowledged.put(
          Bytes.utf8(body),
          ((Outcome.Written) untilDone(sequencer, put("row" + i % 3, body)).getFirst()).version());
    }
  }

  private static CellDecision put(String row, String body) {
    CellOp op =
        CellOp.put(Rig.key(row), Bytes.utf8(body), Condition.NONE)
            .withId(new RequestId(body, RequestId.Lifetime.RETRY));
    return new CellDecision(
        new CellOps(Rig.DATASTORE, List.of(op), false, ReadConsistency.STRONG, 0, 0), Map.of(), 0);
  }

  private static <R> R untilDone(
      AtomicReference<Sequencer> sequencer, ShardOperation<R> operation) {
    for (Deadline deadline = Deadline.inMillis(60_000); ; deadline.pause(1)) {
      try {
        return sequencer.get().submit(operation, deadline);
      } catch (ProblemException e) {
        if (deadline.passed()) {
          throw e;
        }
      }
    }
  }
}
