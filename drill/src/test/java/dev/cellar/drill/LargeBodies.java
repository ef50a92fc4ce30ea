package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Overwrites and reads of bodies from 8 KiB to 4 MiB, which are stored in chunks. Only the latest
 * version is kept, so purging races the reads, and the history holds just each body's serial.
 */
final class LargeBodies extends DatastoreExercise {
  static final String NAME = "documents";
  private static final int ROWS = 6;

  LargeBodies() {
    super(NAME, FEW_PARTITIONS.keepVersions(1));
  }

  /** A JSON array that counts up from the serial, so that no two chunks are alike. */
  static Json body(long serial) {
    double rank = new SplittableRandom(serial).nextDouble();
    int bytes = (int) (8192 * Math.pow(512, rank * rank * rank));
    StringBuilder text = new StringBuilder("[").append(serial);
    for (long next = serial << 32; text.length() < bytes; next++) {
      text.append(',').append(next);
    }
    return Json.parse(text.append(']').toString());
  }

  static List<Violation> checkBody(Json body) {
    return body.equals(body(serialOf(body)))
        ? List.of()
        : List.of(
            Violation.of(
                Check.BODY, "body %d came back as %d other bytes", serialOf(body), body.size()));
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(
        1,
        2,
        random -> {
          String row = "d" + random.nextInt(ROWS);
          long serial = nextSerial();
          journal()
              .write(
                  Journal.Intent.put(Version.cell(row, COLUMN), Json.from(serial)),
                  () -> datastore().put(row, COLUMN, body(serial)));
        });
    pacer.repeat(1, 2, random -> read(anyDoor(random), "d" + random.nextInt(ROWS)));
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough("reads", reads());
  }

  /** A leader promises all that a quorum does, and that check needs no stored history. */
  @Override
  List<Violation> check() {
    IntStream.range(0, ROWS).forEach(row -> read(datastore(), "d" + row));
    return Quorums.check(journal().calls()).stream()
        .map(it -> new Violation(Check.LINEARIZABLE, it.detail()))
        .toList();
  }

  private void read(Datastore through, String row) {
    String name = Version.cell(row, COLUMN);
    long start = System.nanoTime();
    Optional<Cell> cell = through.get(row, COLUMN);
    journal()
        .read(
            start,
            cell.map(it -> new Version(name, it.version(), Long.toString(serialOf(it.body()))))
                .orElse(new Version(name, 0, null)));
    cell.ifPresent(it -> journal().report(checkBody(it.body())));
  }

  private static long serialOf(Json body) {
    String text = body.text();
    return Long.parseLong(text, 1, text.indexOf(','), 10);
  }
}
