package dev.cellar.client;

import java.io.IOException;
import java.util.List;

/**
 * A page of the change feed.
 *
 * @param cursor where to go on, even if the page is empty
 * @param caughtUp whether no partition had more
 */
public record ChangePage(List<Change> changes, String cursor, boolean caughtUp) {
  static ChangePage read(ReplyParser wire) throws IOException {
    List<Change> changes = null;
    String cursor = null;
    boolean caughtUp = false;
    for (String field = wire.nextField(); field != null; field = wire.nextField()) {
      switch (field) {
        case "changes" -> changes = wire.list(Change::read);
        case "cursor" -> cursor = wire.text();
        case "caughtUp" -> caughtUp = wire.flag();
        default -> wire.skip();
      }
    }
    if (changes == null || cursor == null) {
      throw new IOException("it has no changes and cursor");
    }
    return new ChangePage(changes, cursor, caughtUp);
  }
}
