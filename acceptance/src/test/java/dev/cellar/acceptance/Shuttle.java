package dev.cellar.acceptance;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.CellarClient;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.testkit.Faults;
import dev.cellar.testkit.Faults.MoveStep;
import dev.cellar.testkit.Filler;
import dev.cellar.testkit.Operator;
import dev.cellar.testkit.ProcessCluster;
import dev.cellar.testkit.Workload;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.Arguments;

/** Two shards of three, between which a partition under load goes to and fro. */
final class Shuttle implements AutoCloseable {
  static final String KEY = "writer0";

  /** More than one page of a copy. */
  private static final Filler FILLER = new Filler(12, 100_000, i -> KEY + "-filler" + i);

  enum Victim {
    SOURCE_LEADER,
    TARGET_LEADER,
    ORCHESTRATOR
  }

  final Operator operator;
  final CellarClient client;
  String source = "s2";
  String owner = "s1";
  private final ProcessCluster cluster;
  private final Faults faults = new Faults();
  private final Workload workload;

  /** Takes a cluster with no nodes yet. */
  Shuttle(ProcessCluster cluster) {
    this.cluster = cluster;
    cluster.wire(wiring -> wiring.withFaults(faults));
    operator = new Operator(cluster);
    cluster.add();
    cluster.closeMoveWindow();
    operator.run("config", "set", "reserve", "0");
    cluster.add(5);
    cluster.awaitHealthy(2);
    client = CellarClient.connect(cluster.addresses().toArray(String[]::new));
    workload =
        Workload.start(cluster, "d", DatastoreOptions.NONE.partitions(2).shardKeyDelimiter("-"));
    FILLER.write(client.datastore("d"));
    operator.run("pin", "d", KEY, owner);
    operator.awaitPinned("d", owner);
  }

  static Stream<Arguments> everyCrash() {
    return Stream.of(MoveStep.values())
        .flatMap(step -> Stream.of(Victim.values()).map(victim -> Arguments.of(step, victim)));
  }

  void crash(MoveStep step, Victim victim) {
    startMoveAndPauseAt(step);
    String address =
        switch (victim) {
          case SOURCE_LEADER -> cluster.leader(source);
          case TARGET_LEADER -> cluster.leader(owner);
          case ORCHESTRATOR -> operator.catalogLeader();
        };
    cluster.kill(address);
    resume(step);
    cluster.startWithoutWaiting(address);
    expectOneOwner();
  }

  void resume(MoveStep step) {
    faults.resume(step);
  }

  /** Checks all that the clients were told along the way. */
  @Override
  public void close() {
    try (workload;
        client) {
      assertThat(workload.finishAndVerify()).isEmpty();
    }
  }

  void startMoveAndPauseAt(MoveStep step) {
    faults.hold(step);
    source = owner;
    owner = owner.equals("s1") ? "s2" : "s1";
    operator.run("pin", "d", KEY, owner);
    eventually()
        .alias("the move is " + step)
        .until(() -> {
          workload.hurry();
          return faults.reached(step);
        });
  }

  void expectOneOwner() {
    operator.awaitPinned("d", owner);
    cluster.awaitHealthy(2);
    FILLER.verify(client.datastore("d"));
    eventually()
        .untilAsserted(() -> {
          for (String node : operator.voters(source)) {
            assertThat(operator.stored(node, "d", KEY + "-")).as("left on %s", node).isZero();
          }
          for (String node : operator.voters(owner)) {
            assertThat(operator.stored(node, "d", KEY + "-filler")).isEqualTo(FILLER.rows());
          }
        });
    workload.awaitProgress();
  }
}
