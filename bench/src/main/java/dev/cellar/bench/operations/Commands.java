package dev.cellar.bench.operations;

import static dev.cellar.bench.rig.Checks.check;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Servers;
import dev.cellar.bench.rig.Table;
import dev.cellar.bench.rig.Trip;
import dev.cellar.bench.rig.Trips;
import dev.cellar.client.Json;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Each command is a process of its own, timed from its start to its exit, and checked afterwards.
 */
@Command(name = "commands", description = "The command line: import, export, backup and restore.")
public final class Commands implements Runnable {
  private static final Trips TRIPS = new Trips(1, 1000);
  private static final String CSV_HEADER =
      "id,driver,city,pickup,dropoff,passengers,distance,fare,tip,payment,notes";

  @Option(names = "--trips", paramLabel = "N", description = "Of about 320 bytes each")
  int trips = 300_000;

  @Option(
      names = "--warm-up-trips",
      paramLabel = "N",
      description = "The same commands first run on this many.")
  int warmUpTrips = 50_000;

  @Mixin Layout layout = new Layout();

  @Override
  public void run() {
    System.out.printf("%,d trips, %s%n", trips, layout);
    try (CellarRig rig =
        new CellarRig(layout, List.of("warm-up", "warm-up-csv", "trips", "trips-csv"))) {
      if (warmUpTrips > 0) {
        new Round(rig, "warm-up", warmUpTrips).run();
      }
      System.out.println(new Round(rig, "trips", trips).run());
    }
  }

  private static String csv(Trip trip) {
    return Stream.of(
            trip.id(),
            trip.driver(),
            trip.city(),
            trip.pickup(),
            trip.dropoff(),
            trip.passengers(),
            trip.distance(),
            trip.fare(),
            trip.tip(),
            trip.payment(),
            '"' + trip.notes() + '"')
        .map(String::valueOf)
        .collect(Collectors.joining(","));
  }

  /** All the commands, on datastores that it drops again so that a later backup is of one only. */
  private static final class Round {
    private final CellarRig rig;
    private final String name;
    private final int size;
    private final Path folder = Folders.temporary("commands");
    private final Table table =
        new Table(
            "Command", "Seconds", "Trips a second", "Processor us: command, nodes, databases");

    Round(CellarRig rig, String name, int size) {
      this.rig = rig;
      this.name = name;
      this.size = size;
    }

    Table run() {
      String jsonLines = write("trips.jsonl", all().map(trip -> Json.from(trip).text()));
      time("import, JSON Lines", "import", name, jsonLines, "--key", "id");
      checkAll(scan(name));

      checkExport(time("export", "export", name));

      String backup = folder.resolve("backup").toString();
      String restored = name + "-restored";
      time("backup", "backup", backup);
      time("restore", "restore", backup, "--datastore", name, "--as", restored);
      checkAll(scan(restored));

      String flat = name + "-csv";
      String csv =
          write("trips.csv", Stream.concat(Stream.of(CSV_HEADER), all().map(Commands::csv)));
      time("import, CSV", "import", flat, csv, "--key", "id");
      checkAll(scan(flat), Commands::csv);

      List.of(name, restored, flat).forEach(rig.client()::dropDatastore);
      Folders.delete(folder);
      return table;
    }

    /** Returns the file with what the command printed. */
    private Path time(String title, String... arguments) {
      Path output = folder.resolve(title + ".out");
      List<String> line =
          Stream.concat(Stream.of(arguments), Stream.of("--url", rig.cluster().url())).toList();
      Calls.Call command =
          (_, _) -> {
            ChildProcess process = ProcessCluster.cellar(Servers.JVM_FLAGS, line, output);
            if (process.awaitExit(Duration.ofHours(1)) != 0) {
              throw new IllegalStateException(title + " failed:\n" + process.logTail());
            }
            return size;
          };
      Measured measured = Measured.of(() -> Calls.times(1, 1, command), rig::awaitWritten);
      table.add(
          title,
          Table.number(size / measured.perSecond()),
          Table.number(measured.perSecond()),
          measured.cpu().toString());
      return output;
    }

    private void checkExport(Path output) {
      try (Stream<String> lines = Files.lines(output)) {
        checkAll(
            lines
                .filter(line -> line.startsWith("{"))
                .map(line -> Json.parse(line).as(Exported.class).body()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void checkAll(Stream<Trip> found) {
      checkAll(found, trip -> trip);
    }

    private void checkAll(Stream<Trip> found, Function<Trip, Object> kept) {
      BitSet seen = new BitSet();
      found.forEach(trip -> {
        int number = TRIPS.number(trip.id());
        check(kept.apply(TRIPS.get(number)), kept.apply(trip));
        seen.flip(number);
      });
      check(size, seen.cardinality(), "trips that were found once");
    }

    private Stream<Trip> scan(String datastore) {
      return rig.client().datastore(datastore).scan().stream()
          .map(cell -> cell.body().as(Trip.class));
    }

    private Stream<Trip> all() {
      return IntStream.range(0, size).mapToObj(TRIPS::get);
    }

    private String write(String file, Stream<String> lines) {
      Path path = folder.resolve(file);
      try (Writer out = Files.newBufferedWriter(path)) {
        for (Iterator<String> each = lines.iterator(); each.hasNext(); ) {
          out.write(each.next() + "\n");
        }
        return path.toString();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private record Exported(Trip body) {}
}
