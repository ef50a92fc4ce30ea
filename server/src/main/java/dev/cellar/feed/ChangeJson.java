package dev.cellar.feed;

import static dev.cellar.json.JsonBuffer.syntax;

import dev.cellar.cells.CellJson;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Bytes;
import java.io.IOException;

/** Changes as the API shows them. */
public final class ChangeJson {
  private static final byte[] INSERT = syntax(",'op':'insert',");
  private static final byte[] UPDATE = syntax(",'op':'update',");
  private static final byte[] DELETE = syntax(",'op':'delete',");
  private static final byte[] PREVIOUS = syntax(",'previous':");
  private static final byte[] NO_PREVIOUS = syntax(",'previousUnavailable':true");

  private ChangeJson() {}

  /** Writes a change, and leaves its object open for more members. */
  public static void begin(JsonWriter out, String datastore, FeedChange change) throws IOException {
    out.json().writeStartObject();
    out.json().writeStringField("id", ChangeIds.of(datastore, change.cell()));
    afterId(out.members(), change);
  }

  /** The members that follow the id. A body that is not loaded is left out. */
  static JsonBuffer afterId(JsonBuffer out, FeedChange change) {
    out.append(
        switch (change.op()) {
          case INSERT -> INSERT;
          case UPDATE -> UPDATE;
          case DELETE -> DELETE;
        });
    if (change.cell().loaded()) {
      CellJson.members(out, change.cell());
    } else {
      CellJson.heading(out, change.cell());
    }
    Bytes previous = change.previous();
    if (previous == null) {
      return out;
    }
    return previous.equals(FeedChange.GONE)
        ? out.append(NO_PREVIOUS)
        : out.append(PREVIOUS).value(previous);
  }
}
