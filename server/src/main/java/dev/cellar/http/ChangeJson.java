package dev.cellar.http;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.JsonWriter;
import dev.cellar.cell.Times;
import dev.cellar.feed.ChangeIds;
import dev.cellar.feed.Queues;
import java.io.IOException;
import java.util.Optional;

/** Changes and queue messages as the API shows them. */
final class ChangeJson {
  private static final long MAX_WAIT_MICROS = 60_000_000;

  private ChangeJson() {}

  /** Leaves the object open for more members. A body that is not loaded is left out. */
  static void begin(JsonWriter out, String datastore, Cell cell) throws IOException {
    JsonGenerator json = out.json();
    json.writeStartObject();
    json.writeStringField("id", ChangeIds.of(datastore, cell));
    if (Queues.isQueue(datastore)) {
      json.writeStringField("key", Queues.keyOf(cell));
      json.writeNumberField("position", cell.position());
      json.writeStringField("time", Times.format(cell.position()));
      if (cell.body() != null) {
        json.writeFieldName("body");
        out.raw(cell.body());
      }
    } else if (cell.loaded()) {
      CellJson.writeMembers(out, cell);
    } else {
      CellJson.writeHeading(out, cell);
    }
  }

  /** How long a poll may be held, in milliseconds. */
  static long waitMillis(Optional<Long> micros) {
    if (micros.orElse(0L) > MAX_WAIT_MICROS) {
      throw CellarException.badRequest("wait can be 60s at most");
    }
    return micros.orElse(0L) / 1000;
  }
}
