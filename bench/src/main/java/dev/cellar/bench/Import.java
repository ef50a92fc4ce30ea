package dev.cellar.bench;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.ProcessCluster;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;

/**
 * {@code Import [TRIPS]}: a {@code cellar import} process stores a CSV file of generated trips in
 * one new node on MySQL. The time runs from the start of that process to its exit.
 */
public final class Import {
  private static final String HEADER =
      "id,pickup,dropoff,passengers,distance,fare,tip,tolls,total,color,payment,pickup_zone,dropoff_zone\n";
  private static final List<String> ZONES =
      List.of("Airport", "Old Town", "Harbour East", "University Hill", "Central Station South");

  private Import() {}

  public static void main(String[] args) throws IOException {
    int trips = Arguments.number(args, 0, 500_000);
    Path folder = Folders.temporary("import");
    Path file = folder.resolve("trips.csv");
    generate(file, trips);
    try (CellarContender cellar = new CellarContender(1)) {
      long start = System.nanoTime();
      ChildProcess command =
          ProcessCluster.cellar(
              List.of("-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-Xmx512m"),
              List.of("import", "trips", file.toString(), "--key", "id", "--url", cellar.url()),
              folder.resolve("log"));
      if (command.awaitExit(Duration.ofHours(1)) != 0) {
        throw new IllegalStateException("the import failed:\n" + command.logTail());
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      long stored = cellar.client().datastore("trips").scan().stream().count();
      if (stored != trips) {
        throw new IllegalStateException("a scan found " + stored + " of " + trips + " trips");
      }
      System.out.printf(
          Locale.ROOT,
          "import trips=%d file_mb=%.1f seconds=%.1f trips/s=%.0f%n",
          stored,
          Files.size(file) / 1e6,
          seconds,
          stored / seconds);
    }
  }

  private static void generate(Path file, int trips) throws IOException {
    try (Writer out = Files.newBufferedWriter(file)) {
      out.write(HEADER);
      for (int number = 0; number < trips; number++) {
        out.write(trip(number));
      }
    }
  }

  /**
   * Keys are scattered, as generated ids are, so that the table does not merely grow at its end.
   */
  private static String trip(int number) {
    SplittableRandom random = new SplittableRandom(number);
    LocalDateTime pickup = LocalDateTime.of(2026, 3, 1, 0, 0).plusSeconds(5L * number);
    double distance = random.nextDouble(0.3, 20);
    double fare = 3 + 2.5 * distance;
    double tip = random.nextDouble(fare / 4);
    double tolls = random.nextInt(20) == 0 ? 5.75 : 0;
    return String.format(
        Locale.ROOT,
        "trip-%016x,%2$tF %2$tT,%3$tF %3$tT,%4$d,%5$.2f,%6$.2f,%7$.2f,%8$.2f,%9$.2f,%10$s,%11$s,%12$s,%13$s\n",
        random.nextLong(),
        pickup,
        pickup.plusSeconds((long) (180 * distance)),
        random.nextInt(1, 7),
        distance,
        fare,
        tip,
        tolls,
        fare + tip + tolls,
        random.nextBoolean() ? "yellow" : "green",
        random.nextBoolean() ? "credit card" : "cash",
        ZONES.get(random.nextInt(ZONES.size())),
        ZONES.get(random.nextInt(ZONES.size())));
  }
}
