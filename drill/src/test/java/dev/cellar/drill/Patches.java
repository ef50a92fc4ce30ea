package dev.cellar.drill;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.client.Json;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.List;

/** Merge patches that race to set and remove the fields of a few cells. */
final class Patches extends DatastoreExercise {
  static final String NAME = "profiles";
  private static final int ROWS = 4;
  private static final int FIELDS = 7;

  Patches() {
    super(NAME, FEW_PARTITIONS);
  }

  /** The serial decides the patch, and stays in the result to say which patch made it. */
  static Json patch(long serial) {
    return Json.parse(
        "{\"serial\":%d,\"fields\":{\"f%d\":%s}}"
            .formatted(serial, serial % FIELDS, serial % 3 == 0 ? null : serial));
  }

  /** Each version is the one before it with one patch applied. */
  static List<Violation> checkMerges(List<Version> stored) {
    List<Violation> found = new ArrayList<>();
    for (List<Version> versions : Version.byCell(stored).values()) {
      ObjectNode fields = (ObjectNode) Http.parse("{}");
      for (Version version : versions) {
        fields.setAll((ObjectNode) Http.parse(patchOf(version).value()).path("fields"));
        fields.removeIf(JsonNode::isNull);
        JsonNode got = Http.parse(version.value()).path("fields");
        if (!got.equals(fields)) {
          found.add(Violation.of(Check.PATCH, "%s should have the fields %s", version, fields));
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
          String row = "u" + random.nextInt(ROWS);
          Json patch = patch(nextSerial());
          journal()
              .write(
                  Journal.Intent.put(Version.cell(row, COLUMN), patch),
                  () -> anyDoor(random).patch(row, COLUMN, patch));
        });
  }

  @Override
  List<Violation> check() {
    List<Version> stored = finalHistory();
    List<Violation> found = checkCells(stored.stream().map(Patches::patchOf).toList());
    found.addAll(checkMerges(stored));
    return found;
  }

  private static Version patchOf(Version version) {
    long serial = Http.parse(version.value()).path("serial").asLong();
    return new Version(version.cell(), version.number(), patch(serial).text());
  }
}
