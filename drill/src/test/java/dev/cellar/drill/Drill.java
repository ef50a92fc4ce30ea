package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import dev.cellar.drill.Fault.Kind;
import dev.cellar.testkit.ClassArchive;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.util.Deadline;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The fault drill. {@code scripts/drill} starts it in namespaces of its own. */
@Command(
    name = "scripts/drill",
    sortOptions = false,
    showDefaultValues = true,
    description = "Check what clients see of a cluster while faults strike it.")
public final class Drill implements Callable<Integer> {
  private static final Duration TIME_TO_SETTLE = Duration.ofMinutes(3);

  @Option(names = "--seed", description = "Decides the faults and the clients' operations.")
  long seed = ThreadLocalRandom.current().nextInt(1_000_000);

  @Option(names = "--minutes", description = "How long faults strike.")
  double minutes = 3;

  @Option(names = "--database", description = "One of ${COMPLETION-CANDIDATES}.")
  Engine engine = Engine.MYSQL;

  @Option(names = "--shards", description = "Each has three nodes, and one more node stands by.")
  int shards = 2;

  @Option(names = "--full-load", description = "Add clients that work as fast as they can.")
  boolean fullLoad;

  @Option(names = "--faults", split = ",", paramLabel = "KIND", description = "Only these kinds.")
  Set<Kind> kinds = EnumSet.allOf(Kind.class);

  @Option(
      names = "--plant",
      split = ",",
      paramLabel = "BUG",
      showDefaultValue = CommandLine.Help.Visibility.NEVER,
      description = "Run nodes that have these bugs, of ${COMPLETION-CANDIDATES}.")
  List<PlantedBug> bugs = List.of();

  @Option(names = "--keep", description = "Keep the logs and histories of a drill that passes.")
  boolean keep;

  @Option(names = "--help", usageHelp = true, description = "Show this help.")
  boolean help;

  private final List<String> violations = new ArrayList<>();
  private Map<Kind, Integer> faults = Map.of();

  private record Scene(long seed, Path folder, Duration length, int shards, DrillCluster cluster)
      implements DrillContext {
    @Override
    public List<String> cellar() {
      return cluster.cellar();
    }

    @Override
    public List<String> addresses() {
      return cluster.machineAddresses();
    }
  }

  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new Drill()).setCaseInsensitiveEnumValuesAllowed(true).execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    Sandbox sandbox = new Sandbox();
    Path drills = Files.createDirectories(Folders.project().resolve("target/drills"));
    Path folder = Files.createTempDirectory(drills, "seed" + seed + "-");
    Timeline timeline = new Timeline(folder.resolve("timeline.log"));
    timeline.note("seed %d on %s for %s minutes, in %s".formatted(seed, engine, minutes, folder));
    try (DrillCluster site =
        new DrillCluster(sandbox, engine, folder, classFlags(folder), timeline)) {
      DrillOperator watch = new DrillOperator(site, timeline);
      try {
        Duration length = Duration.ofMillis(Math.round(minutes * 60_000));
        run(new Scene(seed, folder, length, shards, site), watch, timeline);
      } catch (RuntimeException | AssertionError e) {
        e.printStackTrace();
        violations.add("the drill could not go on: " + e);
        site.addresses().forEach(node -> site.process(node).signal("QUIT")); // Logs its threads.
      }
      for (String page : List.of("cluster", "plan", "events")) {
        String json = watch.send("GET", "/v1/" + page, "").map(Http.Reply::text).orElse("");
        Files.writeString(folder.resolve(page + ".json"), json);
      }
    }
    violations.forEach(violation -> timeline.note("VIOLATION " + violation));
    System.out.println(summary(folder));
    if (violations.isEmpty() && !keep) {
      Folders.delete(folder);
    }
    return violations.isEmpty() ? 0 : 1;
  }

  private void run(Scene scene, DrillOperator watch, Timeline timeline) {
    DrillCluster site = scene.cluster();
    site.open(3 * shards + 1);
    site.awaitHealthy(shards);
    settle(watch);
    site.settings("{\"deadAfter\":\"%ds\"}".formatted(Schedule.DEAD_AFTER.toSeconds()));
    site.create(Outages.BALLAST, "{\"keepVersions\":1,\"partitions\":8}");
    try (CellarClient client = CellarClient.connect(scene.addresses().toArray(String[]::new))) {
      List<Exercise> exercises = Exercises.all(fullLoad);
      exercises.forEach(exercise -> exercise.prepare(client, scene));
      exercises.forEach(Exercise::start);
      timeline.note("the clients are at work");
      List<String> movable = exercises.stream().flatMap(it -> it.movable().stream()).toList();
      Nemesis storm = new Nemesis(site, watch, timeline, movable);
      faults = storm.counts();
      violations.addAll(storm.blow(Schedule.of(seed, scene.length, kinds), scene.length));
      timeline.note("every fault is healed");
      Deadline patience = Deadline.inMillis(TIME_TO_SETTLE.toMillis());
      while (!exercises.stream().allMatch(Exercise::hasDoneEnough) && !patience.passed()) {
        patience.pause(500);
      }
      try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
        exercises.forEach(exercise -> threads.execute(exercise::stop));
      }
      settle(watch);
      timeline.note("the cluster has settled");
      for (Exercise exercise : exercises) {
        violations.addAll(exercise.verify());
        timeline.note(exercise.summary());
      }
    }
  }

  /** The cluster must become whole again with no help. */
  private static void settle(DrillOperator watch) {
    Cluster.eventually()
        .alias("the cluster to settle")
        .atMost(TIME_TO_SETTLE)
        .pollInterval(Duration.ofMillis(300))
        .until(watch::unmended, reasons -> reasons.isEmpty() && !watch.latest().moving());
  }

  private List<String> classFlags(Path folder) {
    if (bugs.isEmpty()) {
      return ClassArchive.flags();
    }
    Path planted = PlantedBug.compile(bugs, folder.resolve("planted"));
    return List.of("-cp", planted + File.pathSeparator + System.getProperty("java.class.path"));
  }

  private String summary(Path folder) {
    return "%s seed=%d database=%s minutes=%s faults=%s%s"
        .formatted(
            violations.isEmpty() ? "PASSED" : "FAILED",
            seed,
            engine,
            minutes,
            faults,
            violations.isEmpty() ? "" : "; " + violations.size() + " violations, see " + folder);
  }
}
