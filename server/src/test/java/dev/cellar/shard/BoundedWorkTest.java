package dev.cellar.shard;

import static dev.cellar.shard.Rig.decide;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cellar.api.ErrorCode;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.cells.CellDecision;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.Sequencer;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Small requests on large cells: the sequencer's work and memory follow limits, not the cells. */
class BoundedWorkTest {
  private static final Bytes LARGE = Bytes.utf8("{\"a\":\"" + "x".repeat((4 << 20) - 64) + "\"}");

  @Test
  void patchesOfOneLargeCellAreNotMergedOnceNoneCanFit() {
    List<CellOp> patches = Collections.nCopies(1000, patch("k0", "{\"z\":1}"));
    assertThat(bytesLoadedBy(patches, 4)).isLessThanOrEqualTo(DecisionContext.MAX_LOADED_BYTES);
  }

  @Test
  void patchesThatShrinkTheirCellsCountByWhatTheyRead() {
    List<CellOp> patches =
        IntStream.range(0, 10).mapToObj(i -> patch("k" + i, "{\"a\":null}")).toList();
    assertThat(bytesLoadedBy(patches, 8)).isLessThanOrEqualTo(DecisionContext.MAX_LOADED_BYTES);
  }

  @Test
  void aWriteThatNamesAStoredVersionReadsItOnlyIfItCouldBeTheSame() {
    CellOp other =
        new CellOp(CellOp.Kind.PUT, Rig.key("k0"), Bytes.utf8("1"), Condition.NONE, 1, 0, null);
    CellOp delete = new CellOp(CellOp.Kind.DELETE, Rig.key("k0"), null, Condition.NONE, 1, 0, null);
    assertThat(bytesLoadedBy(List.of(other, delete), 0)).isZero();
  }

  @Test
  void largeResultsWaitForTheBatchesBeforeThem() throws Exception {
    BlockingQueue<Runnable> proposals = new LinkedBlockingQueue<>();
    AtomicInteger inFlight = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    try (Rig rig = new Rig();
        ExecutorService clients = Executors.newVirtualThreadPerTaskExecutor()) {
      try (Sequencer first = rig.leadAlone()) {
        decide(first, false, CellOp.put(Rig.key("k"), LARGE, Condition.NONE));
      }
      List<Thread> waiting = Collections.synchronizedList(new ArrayList<>());
      try (Sequencer sequencer =
          rig.lead(
              1,
              data -> {
                CompletableFuture<Boolean> answer = new CompletableFuture<>();
                most.accumulateAndGet(inFlight.incrementAndGet(), Math::max);
                proposals.add(() -> {
                  inFlight.decrementAndGet();
                  answer.complete(rig.append(1, data));
                });
                return answer;
              },
              Deadline.inMillis(0))) {
        List<Future<List<Outcome>>> answers = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
          answers.add(
              clients.submit(() -> {
                waiting.add(Thread.currentThread());
                return decide(sequencer, false, patch("k", "{\"z\":1}"));
              }));
        }
        await()
            .until(() ->
                waiting.size() == 8
                    && waiting.stream().allMatch(it -> it.getState().name().endsWith("WAITING")));
        while (!answers.stream().allMatch(Future::isDone)) {
          proposals.take().run();
        }
        for (Future<List<Outcome>> answer : answers) {
          assertThat(answer.get()).hasOnlyElementsOfType(Outcome.Written.class);
        }
        assertThat(most).hasValueLessThanOrEqualTo(2);
      }
    }
  }

  /** Decides the operations on ten large cells, and checks that only the first few are written. */
  private static long bytesLoadedBy(List<CellOp> ops, int written) {
    try (Rig rig = new Rig();
        Sequencer sequencer = rig.leadAlone()) {
      ops.stream()
          .map(CellOp::key)
          .distinct()
          .forEach(key -> decide(sequencer, false, CellOp.put(key, LARGE, Condition.NONE)));
      CellOps request = new CellOps(Rig.DATASTORE, ops, false, ReadConsistency.STRONG, 0, 0);
      List<Outcome> outcomes = new ArrayList<>();
      long loaded =
          sequencer.submit(
              draft -> {
                outcomes.addAll(new CellDecision(request, Map.of(), 0).decide(draft));
                return draft.loadedBytes();
              },
              Deadline.inMillis(60_000));
      assertThat(outcomes.subList(0, written)).allMatch(Outcome.Written.class::isInstance);
      assertThat(outcomes.subList(written, ops.size()))
          .map(outcome -> ((Outcome.Failed) outcome).problem().code())
          .containsOnly(written == 0 ? ErrorCode.VERSION_CONFLICT : ErrorCode.TOO_LARGE);
      return loaded;
    }
  }

  private static CellOp patch(String row, String body) {
    return new CellOp(
        CellOp.Kind.PATCH, Rig.key(row), Bytes.utf8(body), Condition.NONE, 0, 0, null);
  }
}
