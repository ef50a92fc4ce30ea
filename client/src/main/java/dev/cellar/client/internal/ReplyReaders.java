package dev.cellar.client.internal;

import dev.cellar.client.Cell;
import dev.cellar.client.Change;
import dev.cellar.client.ChangePage;
import dev.cellar.client.Delivery;
import dev.cellar.client.Json;
import dev.cellar.client.Page;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Reads the replies that hold stored bodies, which data binding would not keep byte for byte. */
public final class ReplyReaders {
  private ReplyReaders() {}

  public static <T> Page<T> page(ReplyParser parser, String listName, ReplyParser.Reader<T> item)
      throws IOException {
    List<T> items = null;
    String next = null;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      if (field.equals(listName)) {
        items = parser.list(item);
      } else if (field.equals("next")) {
        next = parser.textOrNull();
      } else {
        parser.skip();
      }
    }
    if (items == null) {
      throw new IOException("it has no " + listName);
    }
    return new Page<>(items, next);
  }

  public static Page<Cell> cells(ReplyParser parser) throws IOException {
    return page(parser, "cells", ReplyReaders::cell);
  }

  /** A cell has some of a change's fields, under the same names. */
  static Cell cell(ReplyParser parser) throws IOException {
    Change it = change(parser);
    return new Cell(
        it.row(),
        it.column(),
        it.version(),
        it.position(),
        it.body(),
        it.deleted(),
        it.expires(),
        it.time());
  }

  public static Change change(ReplyParser parser) throws IOException {
    String id = "";
    String row = "";
    String column = "";
    long version = 0;
    long position = 0;
    Instant time = null;
    Json body = Json.NULL;
    boolean deleted = false;
    Change.Op op = Change.Op.INSERT;
    Json previous = null;
    boolean unavailable = false;
    String expires = null;
    int attempt = 0;
    String error = null;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "id" -> id = parser.text();
        case "row", "key" -> row = Objects.requireNonNullElse(parser.textOrNull(), "");
        case "column" -> column = parser.text();
        case "version" -> version = parser.number();
        case "position" -> position = parser.number();
        case "time" -> time = parser.time();
        case "body" -> body = parser.raw();
        case "deleted" -> deleted = parser.flag();
        case "op" -> op = op(parser.text());
        case "previous" -> previous = parser.raw();
        case "previousUnavailable" -> unavailable = parser.flag();
        case "expires" -> expires = parser.textOrNull();
        case "attempt" -> attempt = (int) parser.number();
        case "error" -> error = parser.textOrNull();
        default -> parser.skip();
      }
    }
    Instant end = expires == null ? null : Instant.parse(expires);
    return new Change(
        id,
        op,
        row,
        column,
        version,
        position,
        time == null ? timeOf(position) : time,
        body,
        deleted,
        previous,
        unavailable,
        end,
        attempt,
        error);
  }

  /** The time of so many microseconds since the epoch, such as a position. */
  public static Instant timeOf(long micros) {
    return Instant.ofEpochSecond(micros / 1_000_000, micros % 1_000_000 * 1000);
  }

  private static Change.Op op(String word) throws IOException {
    return switch (word) {
      case "insert" -> Change.Op.INSERT;
      case "update" -> Change.Op.UPDATE;
      case "delete" -> Change.Op.DELETE;
      default -> throw new IOException("a change has the unknown op " + word);
    };
  }

  public static ChangePage changePage(ReplyParser parser) throws IOException {
    List<Change> changes = null;
    String cursor = null;
    boolean caughtUp = false;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "changes" -> changes = parser.list(ReplyReaders::change);
        case "cursor" -> cursor = parser.text();
        case "caughtUp" -> caughtUp = parser.flag();
        default -> parser.skip();
      }
    }
    if (changes == null || cursor == null) {
      throw new IOException("it has no changes and cursor");
    }
    return new ChangePage(changes, cursor, caughtUp);
  }

  public static Optional<Delivery> delivery(ReplyParser parser) throws IOException {
    List<Change> changes = null;
    String receipt = null;
    long millis = 0;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "changes" -> changes = parser.list(ReplyReaders::change);
        case "receipt" -> receipt = parser.textOrNull();
        case "visibilityMillis" -> millis = parser.number();
        default -> parser.skip();
      }
    }
    if (changes == null) {
      throw new IOException("it has no changes");
    }
    return receipt == null
        ? Optional.empty()
        : Optional.of(new Delivery(receipt, changes, Duration.ofMillis(millis)));
  }
}
