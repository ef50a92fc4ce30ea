package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.importing.SourceTable.Converted;
import dev.cellar.client.Json;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * {@code mirror --verify}. While a mirror runs, a cell may merely be late. So a difference counts
 * only if it is still there, with the row unchanged, after the mirror has passed that point.
 */
final class Verifier {
  private static final int MOST_SUSPECTS = 5000;
  private static final int LOOKS = 5;
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** A difference, with a checksum of the row that had it. */
  private record Suspect(String difference, long row) {}

  private final Job job;
  private Map<String, Suspect> suspects = new LinkedHashMap<>();
  private long rows;
  private long differing;
  private long changing;
  private boolean stalled;

  Verifier(Job job) {
    this.job = job;
  }

  int run() {
    try (Source source = new Source(job.connect().get())) {
      Schema schema = Schema.read(source.database(), job.tables());
      Places places = new Places(job.client(), schema.name());
      for (MirroredTable table : schema.tables().values()) {
        Comparison comparison =
            new Comparison(
                table,
                job.client().datastore(table.name()),
                (key, row, cell) -> note(table, key, row, cell));
        for (Pass pass = Pass.COMPARE; pass != null; ) {
          int before = comparison.rows();
          Pass next = comparison.step(pass);
          rows += comparison.rows() - before;
          if (next == null || suspects.size() >= MOST_SUSPECTS) {
            confirm(table, comparison, source, places);
          }
          pass = next;
        }
      }
      job.report(
          Map.of(
              "tables",
              schema.tables().size(),
              "rows",
              rows,
              "differing",
              differing,
              "changing",
              changing),
          "%d rows in %d tables: %s%s"
              .formatted(
                  rows,
                  schema.tables().size(),
                  differing == 0 ? "no difference" : differing + " differ",
                  changing == 0 ? "" : "; " + changing + " changed too often to be compared"));
      return differing == 0 ? 0 : 1;
    }
  }

  private void note(MirroredTable table, String key, @Nullable Converted row, @Nullable Json cell) {
    Json body = row == null ? null : row.body();
    String difference;
    if (row == null || cell == null || body == null) {
      difference =
          row == null
              ? "is only in Cellar"
              : body == null ? "cannot be a cell: " + row.problem() : "is only in the table";
    } else {
      List<String> fields =
          body.equals(cell)
              ? List.of()
              : Values.differing(table.source(), body.tree(), cell.tree());
      if (fields.isEmpty()) {
        return;
      }
      difference =
          "differs in " + String.join(", ", fields.subList(0, Math.min(20, fields.size())));
    }
    CRC32 sum = new CRC32();
    sum.update(body == null ? new byte[0] : body.bytes());
    suspects.put(key, new Suspect(difference, sum.getValue()));
  }

  private void confirm(MirroredTable table, Comparison comparison, Source source, Places places) {
    for (int look = 1; !suspects.isEmpty(); look++) {
      awaitMirror(table, source, places);
      Map<String, Suspect> earlier = suspects;
      suspects = new LinkedHashMap<>();
      comparison.compare(earlier.keySet());
      earlier.forEach((key, suspect) -> {
        if (suspect.equals(suspects.get(key))) {
          suspects.remove(key);
          differing++;
          job.report(
              Map.of("table", table.name(), "row", key, "difference", suspect.difference),
              table.name() + " " + CellOutput.quote(key) + " " + suspect.difference);
        }
      });
      if (look == LOOKS) {
        changing += suspects.size();
        suspects.clear();
      }
    }
  }

  private void awaitMirror(MirroredTable table, Source source, Places places) {
    Place place = places.load();
    if (stalled
        || place == null
        || !place.following()
        || !place.tables().containsKey(table.name())) {
      return;
    }
    LogPosition end = source.logEnd();
    long movedAt = System.nanoTime();
    while (place != null && place.position().before(end)) {
      if (System.nanoTime() - movedAt > PATIENCE.toNanos()) {
        job.terminal()
            .note(
                "No mirror is moving on from "
                    + place.position()
                    + ", so later changes count as differences");
        stalled = true;
        return;
      }
      Retries.pause(Duration.ofMillis(50));
      Place next = places.load();
      movedAt =
          next != null && next.position().equals(place.position()) ? movedAt : System.nanoTime();
      place = next;
    }
  }
}
