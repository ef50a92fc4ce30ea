package dev.cellar.datastore;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.Partitioner;
import dev.cellar.routing.PauseGuard;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The router against a shard that answers from a script. */
class DoubtTest {
  private static final String SELF = "127.0.0.1:1";
  private static final Bytes ONE = Bytes.utf8("1");

  @JsonTypeName("Step")
  record Step(boolean changes) implements Message<Boolean> {
    @Override
    public boolean tookEffect(Boolean reply) {
      return reply;
    }
  }

  @JsonTypeName("TwoSteps")
  record TwoSteps(boolean changes) implements Message<Boolean> {}

  private final Queue<ErrorCode> failures = new ConcurrentLinkedQueue<>();
  private final Rpc rpc = new Rpc(SELF, null);
  private final ShardRouter router;
  private Function<CellOps, List<Outcome>> shard;

  DoubtTest() {
    Catalog catalog = Catalog.founded("c", SELF, "", "");
    for (Partitioning kind : List.of(Partitioning.HASH, Partitioning.LOOKUP)) {
      catalog =
          DatastoreEdits.create(
              catalog,
              new DatastoreService.CreateDatastore(
                  kind.name(), 0, DatastoreSettings.of(kind, 1), Map.of()),
              List.of());
    }
    for (DatastoreDescriptor created : catalog.datastores().values()) {
      catalog = DatastoreEdits.settle(catalog, created, catalog.shards().keySet());
    }
    router =
        new ShardRouter(
            new ClusterDirectory(rpc, catalog, null, List::of),
            rpc,
            "n1",
            new PauseGuard(new NodeClock(InstantSource.system(), System::nanoTime)));
    rpc.serve(
        CellOps.class,
        (_, ops) -> {
          ErrorCode failure = failures.poll();
          if (failure != null) {
            throw new ProblemException(failure, "scripted");
          }
          return shard.apply(ops);
        });
  }

  @ParameterizedTest
  @EnumSource(
      names = {"PRECONDITION_FAILED", "CELL_NOT_FOUND", "OVERLOADED", "DATASTORE_NOT_FOUND"})
  void aRefusalIsCertainOnlyIfNoAttemptWasInDoubt(ErrorCode refusal) {
    Problem problem = new Problem(refusal, "scripted");
    // The id is the caller's. FanOutTest has the refusals that bind under a router's own.
    CellOp put = CellOp.put(key(0), ONE, Condition.ABSENT).madeRepeatable(new Random(1));
    for (List<ErrorCode> before :
        List.of(
            List.of(ErrorCode.NOT_LEADER),
            List.of(ErrorCode.OUTCOME_UNKNOWN, ErrorCode.NOT_LEADER),
            List.of(ErrorCode.OUTCOME_UNKNOWN, ErrorCode.WRONG_SHARD),
            List.of(ErrorCode.WRONG_SHARD, ErrorCode.OUTCOME_UNKNOWN))) {
      for (Function<CellOps, List<Outcome>> refusing :
          List.<Function<CellOps, List<Outcome>>>of(
              _ -> List.of(new Outcome.Failed(problem)),
              _ -> List.of(new Outcome.Aborted(0, problem)),
              _ -> {
                throw problem.exception();
              })) {
        failures.addAll(before);
        shard = refusing;
        assertThat(codeOf(run(List.of(put)).getFirst()))
            .as("after %s", before)
            .isEqualTo(
                before.contains(ErrorCode.OUTCOME_UNKNOWN) ? ErrorCode.OUTCOME_UNKNOWN : refusal);
      }
    }
  }

  @Test
  void aGetBesideAWriteInDoubtKeepsItsAnswer() {
    failures.add(ErrorCode.OUTCOME_UNKNOWN);
    shard = _ -> List.of(Outcome.ABSENT, new Outcome.Written(1, 1, true));
    assertThat(run(List.of(CellOp.get(key(0)), CellOp.put(key(1), ONE, Condition.NONE))))
        .containsExactly(Outcome.ABSENT, new Outcome.Written(1, 1, true));
  }

  @Test
  void aLookupTokenInDoubtIsReportedAsThat() {
    shard =
        ops -> {
          if (ops.readOnly()) {
            return Collections.nCopies(ops.ops().size(), Outcome.ABSENT);
          }
          failures.add(ErrorCode.OVERLOADED);
          throw new ProblemException(ErrorCode.OUTCOME_UNKNOWN, "scripted");
        };
    assertThat(
            thrownBy(() -> new Partitioner(router).assign(router.datastore("LOOKUP"), ONE, null)))
        .isEqualTo(ErrorCode.OUTCOME_UNKNOWN);
  }

  @Test
  void aHandlerCannotDenyAStepThatItHasTaken() {
    rpc.serve(Step.class, (_, step) -> step.changes);
    rpc.serve(
        TwoSteps.class,
        (_, steps) -> {
          Parallel.map(List.of(false, steps.changes), changes -> send(new Step(changes)));
          throw ProblemException.refused("the second step failed");
        });
    assertThat(thrownBy(() -> send(new TwoSteps(false)))).isEqualTo(ErrorCode.REFUSED);
    assertThat(thrownBy(() -> send(new TwoSteps(true)))).isEqualTo(ErrorCode.OUTCOME_UNKNOWN);

    Runnable swallowing =
        () ->
            new WriteDoubt()
                .track(() -> {
                  thrownBy(() -> send(new TwoSteps(true)));
                  throw ProblemException.unavailable("nothing was written");
                });
    assertThat(thrownBy(swallowing)).isEqualTo(ErrorCode.OUTCOME_UNKNOWN);
  }

  @Test
  void getsThatAreReroutedOneByOneStillFillOneAnswerOnly() {
    Bytes large = Bytes.wrap(new byte[10 << 20]);
    AtomicInteger loaded = new AtomicInteger();
    shard =
        ops -> {
          if (ops.ops().size() > 1) {
            throw new ProblemException(ErrorCode.WRONG_SHARD, "scripted");
          }
          loaded.incrementAndGet();
          CellVersion cell =
              new CellVersion(ops.ops().getFirst().key(), 1, 1, 1, 0, large.length(), large);
          return Collections.nCopies(1, new Outcome.Found(cell));
        };
    List<Outcome> outcomes =
        run(IntStream.range(0, 200).mapToObj(i -> CellOp.get(key(i))).toList());
    assertThat(outcomes.stream().filter(Outcome.Found.class::isInstance).count()).isEqualTo(3);
    assertThat(loaded.get()).isLessThan(10);
  }

  private List<Outcome> run(List<CellOp> ops) {
    return new Dispatch(router).run(router.datastore("HASH"), ops, false, ReadConsistency.STRONG);
  }

  private boolean send(Message<Boolean> message) {
    return rpc.call(SELF, "", message, Deadline.inMillis(1000));
  }

  private static CellKey key(int number) {
    Bytes row = Bytes.utf8("r" + number);
    return new CellKey(DatastoreSettings.hash(row), row, ONE);
  }

  private static ErrorCode codeOf(Outcome outcome) {
    return outcome instanceof Outcome.Aborted(_, var problem)
        ? problem.code()
        : ((Outcome.Failed) outcome).problem().code();
  }

  private static ErrorCode thrownBy(Runnable work) {
    return catchThrowableOfType(ProblemException.class, work::run).code();
  }
}
