package dev.cellar.feed;

import dev.cellar.cells.CellJson;
import dev.cellar.error.ProblemException;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellVersion;
import java.io.IOException;
import java.util.Optional;

/** Changes as the API shows them. */
public final class ChangeJson {
  private static final long MAX_WAIT_MICROS = 60_000_000;

  private ChangeJson() {}

  /** Leaves the object open for more members. A body that is not loaded is left out. */
  public static void begin(JsonWriter out, String datastore, CellVersion cell) throws IOException {
    out.json().writeStartObject();
    out.json().writeStringField("id", ChangeIds.of(datastore, cell));
    if (cell.loaded()) {
      CellJson.writeMembers(out, cell);
    } else {
      CellJson.writeHeading(out, cell);
    }
  }

  /** How long a poll may be held, in milliseconds. */
  public static long waitMillis(Optional<Long> micros) {
    if (micros.orElse(0L) > MAX_WAIT_MICROS) {
      throw ProblemException.badRequest("wait can be 60s at most");
    }
    return micros.orElse(0L) / 1000;
  }
}
