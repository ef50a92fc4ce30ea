package dev.cellar.cli.consuming;

import dev.cellar.cli.CellOutput;
import dev.cellar.client.Cell;
import dev.cellar.client.Change;

/** Changes and queue messages as the commands print them. */
final class ChangeOutput {
  private ChangeOutput() {}

  /** One line, in the shape of the HTTP API. */
  static String jsonLine(Change change) {
    String head =
        ("{\"id\":" + CellOutput.quote(change.id()))
            + (change.attempt() == 0 ? "" : ",\"attempt\":" + change.attempt())
            + (change.error() == null ? "" : ",\"error\":" + CellOutput.quote(change.error()));
    if (!change.column().isEmpty()) { // A queue's message has no column.
      return head + "," + CellOutput.jsonLine(cell(change)).substring(1);
    }
    return head
        + (",\"key\":" + (change.row().isEmpty() ? "null" : CellOutput.quote(change.row())))
        + (",\"position\":" + change.position())
        + (",\"time\":\"" + change.time() + '"')
        + (",\"body\":" + CellOutput.oneLine(change.body()) + "}");
  }

  static String preview(Change change) {
    return CellOutput.preview(cell(change));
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
