package dev.cellar.cli.demo;

import static java.util.stream.Collectors.joining;

import dev.cellar.api.Units;
import dev.cellar.api.admin.ClusterReport;
import dev.cellar.api.admin.ClusterReport.Node;
import dev.cellar.api.admin.ClusterReport.Shard;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;

/** The demo's story. Each line reports what the cluster was just seen to do. */
final class DemoTour {
  private static final Duration TIMEOUT = Duration.ofMinutes(2);
  private static final int FIRST_TRIPS = 10_000;
  private static final int LATER_TRIPS = 1_000;

  private final ScratchCluster cluster;
  private final Terminal terminal;
  private final long started = System.nanoTime();

  DemoTour(ScratchCluster cluster, Terminal terminal) {
    this.cluster = cluster;
    this.terminal = terminal;
  }

  /** Returns the URL of a node. */
  String run() throws InterruptedException {
    terminal.print("1. Start seven nodes, each with a SQLite database of its own");
    // The first three form the first shard, whose leader is to be killed.
    String first = cluster.addProcess();
    cluster.addProcess();
    cluster.addProcess();
    try (CellarClient client = CellarClient.connect(first)) {
      await(client, "the first shard", status -> isSettled(status, 1, 3));
    }
    add(4);
    try (CellarClient client = CellarClient.connect(cluster.addresses().toArray(String[]::new))) {
      ClusterReport formed = await(client, "two shards", status -> isSettled(status, 2, 7));
      say("They formed two shards of three, and keep one node as a spare.");
      show(formed);

      chapter("2. Write trips, and find them by driver");
      client.createDatastore("trips");
      DemoTrips trips = new DemoTrips(client.datastore("trips"));
      trips.write(FIRST_TRIPS);
      say("%,d trips are acknowledged, each by a majority of its shard.", FIRST_TRIPS);

      index(client, trips);
      String killed = loseLeader(client, trips);
      grow(client, trips, killed);
    }
    return "http://" + first;
  }

  private void index(CellarClient client, DemoTrips trips) throws InterruptedException {
    Index byDriver = client.datastore("trips").index(DemoTrips.INDEX);
    byDriver.create(IndexOptions.on("BASE", "driver.id", "fare"));
    await(client, "the index", _ -> byDriver.describe().ready());
    say("Added an index on driver.id and fare, which filled itself from the trips.");
    query(trips);
  }

  private void query(DemoTrips trips) {
    say(
        "The index finds all %d trips of driver %d, in order of fare.",
        trips.verifyDriver(), DemoTrips.DRIVER);
  }

  private String loseLeader(CellarClient client, DemoTrips trips) throws InterruptedException {
    chapter("3. Kill a shard's leader while money moves");
    DemoWallets wallets = new DemoWallets(client);
    wallets.open();
    say(
        "%d wallets on both shards hold %,d in all. Transactions pay from one to another.",
        DemoWallets.COUNT, wallets.verifyTotal());
    client.admin().changeSettings(Map.of("deadAfter", "5s"));
    ClusterReport before = await(client, "a leader", ClusterReport::healthy);
    String shard = before.shards().getFirst().id();
    Node leader = members(before, shard, "leader").getFirst();
    wallets.payDuring(() -> {
      long pid = cluster.kill(leader.address());
      say("Killed %s, the leader of %s, as kill -9 %d would.", leader.id(), shard, pid);
      trips.write(LATER_TRIPS);
    });
    ClusterReport after =
        await(
            client,
            "a new leader",
            status ->
                members(status, shard, "leader").stream()
                    .anyMatch(n -> !n.id().equals(leader.id())));
    say("%s took over, and %,d more trips went in.", ids(after, shard, "leader"), LATER_TRIPS);
    say(
        "%,d payments were each made once, and the wallets still hold %,d.",
        wallets.payments(), wallets.verifyTotal());
    check(trips);

    chapter("4. Let the cluster repair itself");
    say("Here a silent node counts as dead after 5 seconds; the default is 5 minutes.");
    ClusterReport repaired =
        await(
            client,
            "the repair",
            status ->
                isSettled(status, 2, 6)
                    && status.nodes().stream()
                        .noneMatch(node -> node.id().equals(leader.id()) && node.shard() != null));
    say("The spare replaced %s, so %s has three voters again.", leader.id(), shard);
    show(repaired);
    client.admin().changeSettings(Map.of("deadAfter", "5m"));
    return leader.address();
  }

  private void grow(CellarClient client, DemoTrips trips, String killed)
      throws InterruptedException {
    chapter("5. Bring that node back, and add three more");
    cluster.start(killed);
    add(3);
    await(client, "a third shard", status -> isSettled(status, 3, 10));
    say("A third shard has formed. Partitions move to it while trips keep coming.");
    int[] shown = {0};
    ClusterReport grown =
        await(
            client,
            "the moves",
            status -> {
              trips.write(10);
              int moved = status.shards().getLast().partitions();
              if (moved >= shown[0] + 3) {
                shown[0] = moved;
                say("%s holds %d partitions.", status.shards().getLast().id(), moved);
              }
              return isEven(status) && status.moves().isEmpty();
            });
    show(grown);
    check(trips);
    query(trips);
  }

  /** Moves come in waves, so a moment without any does not mean that they are over. */
  private static boolean isEven(ClusterReport status) {
    var bytes = status.shards().stream().mapToLong(Shard::bytes).summaryStatistics();
    return bytes.getMin() > 0.75 * bytes.getMax();
  }

  private void add(int nodes) {
    for (int i = 0; i < nodes; i++) {
      cluster.add();
    }
  }

  private void check(DemoTrips trips) {
    say("Read back all %,d trips: each is just as it was written.", trips.verify());
  }

  private static boolean isSettled(ClusterReport status, int shards, int nodesUp) {
    return status.healthy()
        && status.shards().size() == shards
        && status.nodes().stream().filter(node -> node.state().equals("up")).count() == nodesUp;
  }

  private static ClusterReport await(
      CellarClient client, String what, Predicate<ClusterReport> done) throws InterruptedException {
    long deadline = System.nanoTime() + TIMEOUT.toNanos();
    while (System.nanoTime() - deadline < 0) {
      ClusterReport status = client.admin().status();
      if (done.test(status)) {
        return status;
      }
      Thread.sleep(200);
    }
    throw new CommandException("gave up waiting for " + what);
  }

  private static List<Node> members(ClusterReport status, String shard, String role) {
    return status.nodes().stream()
        .filter(node -> shard.equals(node.shard()) && node.role().equals(role))
        .toList();
  }

  private static String ids(ClusterReport status, String shard, String role) {
    return members(status, shard, role).stream().map(Node::id).collect(joining(" "));
  }

  private void show(ClusterReport status) {
    String indent = " ".repeat(8);
    terminal.print("");
    var table = terminal.table(indent, "SHARD", "LEADER", "FOLLOWERS", "PARTITIONS", "SIZE");
    for (Shard shard : status.shards()) {
      table.row(
          indent,
          shard.id(),
          ids(status, shard.id(), "leader"),
          ids(status, shard.id(), "follower"),
          shard.partitions(),
          Units.sizeIfKnown(shard.bytes()));
    }
    table.print();
  }

  private void chapter(String title) {
    terminal.print("");
    terminal.print(title);
  }

  @SuppressWarnings("AnnotateFormatMethod") // Error Prone's annotations are not a dependency.
  private void say(String format, Object... values) {
    double seconds = (System.nanoTime() - started) / 1e9;
    terminal.print(
        String.format(Locale.ROOT, "%6.1f s  ", seconds)
            + String.format(Locale.ROOT, format, values));
  }
}
