package dev.cellar.drill;

import dev.cellar.client.Json;
import dev.cellar.client.Update;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.List;

/** Increments that race on two counters. */
final class Counters extends DatastoreExercise {
  static final String NAME = "counters";
  private static final int ROWS = 2;

  Counters() {
    super(NAME, FEW_PARTITIONS);
  }

  /** Each version's total is the sum of the serials so far, so none was lost or added twice. */
  static List<Violation> checkSums(List<Version> stored) {
    List<Violation> found = new ArrayList<>();
    for (List<Version> versions : Version.byCell(stored).values()) {
      long sum = 0;
      for (Version version : versions) {
        sum += member(version, "serial");
        if (member(version, "total") != sum) {
          found.add(Violation.of(Check.PATCH, "%s should have the total %d", version, sum));
          break;
        }
      }
    }
    return found;
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(
        6,
        16,
        random -> {
          String row = "c" + random.nextInt(ROWS);
          long serial = nextSerial();
          Json steps = steps(serial);
          journal()
              .write(
                  Journal.Intent.put(Version.cell(row, COLUMN), steps),
                  () -> anyDoor(random).update(row, COLUMN, Update.parse(steps)));
        });
  }

  @Override
  List<Violation> check() {
    List<Version> stored = finalHistory();
    List<Violation> found = checkCells(stored.stream().map(Counters::stepsOf).toList());
    found.addAll(checkSums(stored));
    return found;
  }

  /** The serial is the amount, and stays in the result to say which update made it. */
  private static Json steps(long serial) {
    return Json.parse(
        """
        [{"op":"incr","path":"/total","value":%d},{"op":"add","path":"/serial","value":%<d}]\
        """
            .formatted(serial));
  }

  private static Version stepsOf(Version version) {
    return new Version(version.cell(), version.number(), steps(member(version, "serial")).text());
  }

  private static long member(Version version, String name) {
    return Http.parse(version.value()).path(name).asLong();
  }
}
