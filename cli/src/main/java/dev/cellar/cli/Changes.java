package dev.cellar.cli;

import dev.cellar.client.Cell;
import dev.cellar.client.Change;

/** Changes and queue messages as the commands print them. */
final class Changes {
  private Changes() {}

  /** One line, in the shape of the HTTP API. */
  static String jsonLine(Change change) {
    String head =
        ("{\"id\":" + Cells.quote(change.id()))
            + (change.attempt() == 0 ? "" : ",\"attempt\":" + change.attempt())
            + (change.error() == null ? "" : ",\"error\":" + Cells.quote(change.error()));
    if (!isMessage(change)) {
      return head + "," + Cells.jsonLine(cell(change)).substring(1);
    }
    return head
        + (",\"key\":" + (change.row().isEmpty() ? "null" : Cells.quote(change.row())))
        + (",\"position\":" + change.position())
        + (",\"time\":\"" + change.time() + '"')
        + (",\"body\":" + Cells.oneLine(change.body()) + "}");
  }

  static String preview(Change change) {
    return Cells.preview(cell(change));
  }

  private static boolean isMessage(Change change) {
    return change.column().isEmpty();
  }

  private static Cell cell(Change change) {
    return new Cell(
        change.row(),
        change.column(),
        change.version(),
        change.position(),
        change.body(),
        change.deleted(),
        change.expires());
  }
}
