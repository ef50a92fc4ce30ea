package dev.cellar.drill;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.history.ClientCall;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Http;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;

/**
 * Runs {@code cellar backup} on one folder while faults strike, and cuts that disk's power after
 * each run. In the end a datastore is restored as of the last run and of an earlier one. Before
 * each run a row is erased that the run before it copied.
 */
final class Backups extends DatastoreExercise {
  static final String NAME = "archive";
  private static final int ROWS = 20;

  /** Few, since each copies the leaderless datastore and the queue whole. */
  private static final int RUNS = 8;

  private static final Duration LEAST_GAP = Duration.ofSeconds(30);

  /** Versions at consecutive microseconds are restored together, even past the time asked for. */
  private static final long MARGIN = 1_000;

  private final List<Run> runs = new CopyOnWriteArrayList<>();
  private final Set<String> erased = ConcurrentHashMap.newKeySet();
  private final AtomicInteger turns = new AtomicInteger();
  private PageCache disk;
  private int restored;

  /** A finished backup: when it began, by {@link System#nanoTime}, and the time that it printed. */
  record Run(long start, Instant time) {}

  Backups() {
    super(NAME, FEW_PARTITIONS);
  }

  /**
   * A restore has each write that was acknowledged before the backup began, and each version up to
   * the backup's time, as it is stored. It has nothing else.
   */
  static List<Violation> checkRestore(
      Run run, List<ClientCall> calls, List<Cell> stored, List<Cell> restored) {
    long cut = ChronoUnit.MICROS.between(Instant.EPOCH, run.time);
    Set<Version> promised =
        calls.stream()
            .filter(call -> call.acknowledged() && call.end() < run.start)
            .map(call -> new Version(call.cell(), call.version(), call.value()))
            .collect(Collectors.toSet());
    Set<Cell> unmatched = new LinkedHashSet<>(restored);
    List<Violation> found = new ArrayList<>();
    for (Cell cell : stored) {
      boolean present = unmatched.remove(cell);
      if (present
          ? cell.position() > cut + MARGIN
          : cell.position() <= cut || promised.contains(Versions.of(cell))) {
        found.add(
            Violation.of(
                Check.BACKUP,
                "the restore of %s %s %s",
                run.time,
                present ? "has" : "lacks",
                cell));
      }
    }
    unmatched.forEach(
        cell -> found.add(Violation.of(Check.BACKUP, "%s was restored, and is not stored", cell)));
    return found;
  }

  @Override
  void schedule(Pacer pacer) {
    disk = Disk.mount("backups").pageCache();
    pacer.repeat(
        3,
        16,
        random ->
            write(
                datastore(),
                "a" + random.nextInt(ROWS),
                COLUMN,
                random.nextInt(8) == 0 ? null : Json.from(nextSerial())));
    Duration gap = Collections.max(List.of(LEAST_GAP, stage().length().dividedBy(RUNS)));
    pacer.repeat(gap, 1, _ -> backUp());
  }

  @Override
  List<Violation> check() {
    if (!backUp()) {
      return List.of(Violation.of(Check.BACKUP, "the healed cluster could not be backed up"));
    }
    List<Cell> stored = finalCells();
    List<Violation> found = checkCells(stored.stream().map(Versions::of).toList());
    Run earlier = runs.get(new Random(stage().seed()).nextInt(Math.max(1, runs.size() - 1)));
    found.addAll(restore(earlier, stored, "--until", earlier.time.toString()));
    found.addAll(restore(runs.getLast(), stored));
    found.addAll(restoreAccounts(earlier));
    return found;
  }

  @Override
  public String summary() {
    return super.summary() + "; %d backups, %d versions restored".formatted(runs.size(), restored);
  }

  /** Returns whether it finished. Faults may keep it from that. */
  private boolean backUp() {
    int turn = turns.incrementAndGet();
    try {
      datastore().put("leaver" + turn, COLUMN, Json.from(turn));
      datastore().erase("leaver" + (turn - 1));
      erased.add(Version.cell("leaver" + (turn - 1), COLUMN));
    } catch (CellarException e) {
      journal().failure(e);
    }
    long start = System.nanoTime();
    Optional<JsonNode> summary = cellar("backup");
    summary.ifPresent(it -> runs.add(new Run(start, Instant.parse(it.path("time").asText()))));
    journal().noteNow("the power cut " + disk.cut(PageCache.Survivors.NONE, new Random(turn)));
    return summary.isPresent();
  }

  private List<Violation> restore(Run run, List<Cell> stored, String... options) {
    String name = "restored" + nextSerial();
    List<String> arguments = new ArrayList<>(List.of("--datastore", NAME, "--as", name));
    arguments.addAll(List.of(options));
    if (cellar("restore", arguments.toArray(String[]::new)).isEmpty()) {
      return List.of(Violation.of(Check.BACKUP, "the restore of %s failed", run.time));
    }
    Datastore copy = client().datastore(name);
    List<Cell> cells = histories(copy, ClientCall.byCell(journal().calls()).keySet());
    restored += cells.size();
    List<Violation> found = checkRestore(run, journal().calls(), stored, cells);
    List<Version> revived = histories(copy, erased).stream().map(Versions::of).toList();
    found.addAll(Erasures.checkGone("the restore of " + run.time, erased, revived));
    return found;
  }

  /** Payments were under way at that time, and each must be restored whole or not at all. */
  private List<Violation> restoreAccounts(Run run) {
    List<Version> accounts = new ArrayList<>();
    for (String datastore : Payments.DATASTORES) {
      String name = "restored" + nextSerial();
      if (cellar("restore", "--datastore", datastore, "--as", name, "--until", run.time.toString())
          .isEmpty()) {
        return List.of(Violation.of(Check.BACKUP, "the restore of %s failed", datastore));
      }
      client().datastore(name).scan().forEach(cell -> accounts.add(Versions.of(cell)));
    }
    return Atomicity.check(List.of(accounts), List.of()).stream()
        .map(it -> Violation.of(Check.BACKUP, "in the restore of %s, %s", run.time, it.detail()))
        .toList();
  }

  /** Runs a command on the folder, and gives its summary if it succeeds. */
  private Optional<JsonNode> cellar(String verb, String... options) {
    List<String> command = new ArrayList<>(disk.enter());
    command.addAll(stage().cellar());
    command.addAll(List.of(verb, disk.root.resolve("folder").toString(), "--json", "--url"));
    command.add(
        stage().addresses().stream().map(it -> "http://" + it).collect(Collectors.joining(",")));
    command.addAll(List.of(options));
    ChildProcess process =
        ChildProcess.start(command, stage().folder().resolve(verb + nextSerial() + ".log"));
    int code = process.awaitExit(Duration.ofMinutes(8));
    journal().noteNow("cellar %s ended with %d: %s".formatted(verb, code, process.logTail()));
    String log = process.log();
    return code == 0 ? Optional.of(Http.parse(log.substring(log.indexOf('{')))) : Optional.empty();
  }
}
