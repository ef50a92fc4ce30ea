package dev.cellar.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.history.Violation;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Transfers across shards, among faults, splits and moves. {@code -Dcellar.seed=N} replays one seed
 * and prints its trace. {@code -Dcellar.seeds=N} runs so many seeds.
 */
class TransactionSimulationTest {
  private static final int SEEDS = 12;
  private static final int HISTORIES = 10;
  private static final int CALLS = 24;
  private static final long HISTORY_MILLIS = 600;
  private static final Set<String> STEPS = Set.of("Prepare", "Commit", "Abort", "Resolve");

  @Test
  void everyHistoryIsStrictlySerializableAndEverySnapshotTotalsTheSame() {
    Long replayed = Long.getLong("cellar.seed");
    if (replayed != null) {
      run(replayed, true);
      return;
    }
    Map<String, Integer> counts = new TreeMap<>();
    for (int seed = 1; seed <= Integer.getInteger("cellar.seeds", SEEDS); seed++) {
      run(seed, false).counts.forEach((kind, count) -> counts.merge(kind, count, Integer::sum));
    }
    System.out.println("simulated: " + counts);
    // A run in which one of these never happened has shown less than it claims.
    assertThat(counts)
        .containsKeys(
            "commit",
            "repeat",
            "precondition-failed",
            "outcome-unknown",
            "as-of read",
            "scan",
            "erasure",
            "crash",
            "frozen coordinator",
            "election",
            "split",
            "move-done",
            "repeated request",
            "dropped reply",
            "crash at Prepare",
            "crash at Commit",
            "crash at Resolve",
            "Abort");
  }

  @Test
  void oneSeedRunsTheSameWayTwice() {
    assertThat(run(1, false).scheduled()).isEqualTo(run(1, false).scheduled());
  }

  private static Scheduler run(long seed, boolean tracing) {
    Scheduler scheduler = new Scheduler(seed, tracing);
    try (var cluster =
        new SimulatedCluster(scheduler, LeaseTerms.STANDARD, scheduler.chance(0.4) ? 3 : 2)) {
      cluster.addLedger();
      cluster.start();
      Faults faults = new Faults(scheduler, cluster);

      for (int number = 0; number < HISTORIES; number++) {
        runHistory(
            scheduler,
            cluster,
            faults,
            new Bank(scheduler, cluster, 100 + number),
            number == 1 && seed % 2 == 0);
      }
      cluster.catalog().events().forEach(event -> scheduler.note(event.kind(), event.detail()));
      return scheduler;
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError(
          "%s%nat %.4f s; replay it with -Dcellar.seed=%d"
              .formatted(e.getMessage(), scheduler.now() / 1e9, seed),
          e);
    }
  }

  /**
   * Crashes at random times seldom fall between two steps of one transaction, so some are put
   * there.
   */
  private static void perhapsCrash(
      Scheduler scheduler, SimulatedCluster cluster, Faults faults, String type) {
    if (STEPS.contains(type)) {
      scheduler.note(type, "");
      if (scheduler.chance(cluster.network.mishaps / 3)) {
        Machine victim =
            scheduler.chance(0.6)
                ? scheduler.pick(cluster.gateways)
                : scheduler.pick(cluster.shards).leader();
        scheduler.note("crash at " + type, victim);
        faults.crash(victim);
      }
    }
  }

  private static void runHistory(
      Scheduler scheduler,
      SimulatedCluster cluster,
      Faults faults,
      Bank bank,
      boolean losesAnswers) {
    scheduler.note("history", bank.accounts.getFirst().row().text());
    cluster.network.mishaps = scheduler.pick(List.of(0.0, 0.01, 0.02, 0.05));
    // Other faults end before a coordinator gives up.
    String unanswered = scheduler.pick(List.of("Commit", "Commit", "Resolve"));
    long lostUntil = losesAnswers ? scheduler.now() + 10_000 * Scheduler.MILLIS : 0;
    cluster.network.passes =
        (type, handled) -> {
          perhapsCrash(scheduler, cluster, faults, type);
          return !handled || !type.equals(unanswered) || scheduler.now() >= lostUntil;
        };
    long within = scheduler.pick(List.of(HISTORY_MILLIS / 10, HISTORY_MILLIS));
    IntStream.range(0, CALLS).forEach(_ -> scheduler.after(scheduler.upTo(within), bank::call));
    for (int i = scheduler.random.nextInt(3); i > 0; i--) {
      scheduler.after(
          scheduler.upTo(within), scheduler.chance(0.3) ? faults::strikeGateway : faults::strike);
    }
    if (scheduler.chance(0.7)) {
      scheduler.after(
          scheduler.upTo(within),
          () -> cluster.splitOrMove(cluster.datastore(), scheduler.pick(bank.accounts).token()));
    }
    if (scheduler.chance(0.3)) {
      DatastoreDescriptor ledger = cluster.catalog().datastores().get(DatastoreNames.LEDGER);
      scheduler.after(
          scheduler.upTo(within),
          () -> cluster.splitOrMove(ledger, Bytes.ofLong(scheduler.random.nextLong())));
    }
    scheduler.runFor(HISTORY_MILLIS * Scheduler.MILLIS);
    cluster.network.mishaps = 0;
    scheduler.runUntil(
        "the cluster to settle",
        () -> faults.over() && bank.over() && !cluster.locked() && cluster.settled());
    List<Violation> found = bank.check();
    if (!found.isEmpty()) {
      throw new AssertionError(String.join("\n", Violation.report("the simulation", found)));
    }
  }
}
