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
        next = parser.getValueAsString();
      } else {
        parser.skipChildren();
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
        it.row(), it.column(), it.version(), it.position(), it.body(), it.deleted(), it.expires());
  }

  public static Change change(ReplyParser parser) throws IOException {
    String id = "";
    String row = "";
    String column = "";
    long version = 0;
    long position = 0;
    Json body = Json.NULL;
    boolean deleted = false;
    String expires = null;
    int attempt = 0;
    String error = null;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "id" -> id = parser.getText();
        case "row", "key" -> row = Objects.requireNonNullElse(parser.getValueAsString(), "");
        case "column" -> column = parser.getText();
        case "version" -> version = parser.getLongValue();
        case "position" -> position = parser.getLongValue();
        case "body" -> body = parser.raw();
        case "deleted" -> deleted = parser.getBooleanValue();
        case "expires" -> expires = parser.getValueAsString();
        case "attempt" -> attempt = (int) parser.getLongValue();
        case "error" -> error = parser.getValueAsString();
        default -> parser.skipChildren();
      }
    }
    Instant end = expires == null ? null : Instant.parse(expires);
    return new Change(id, row, column, version, position, body, deleted, end, attempt, error);
  }

  public static ChangePage changePage(ReplyParser parser) throws IOException {
    List<Change> changes = null;
    String cursor = null;
    boolean caughtUp = false;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "changes" -> changes = parser.list(ReplyReaders::change);
        case "cursor" -> cursor = parser.getText();
        case "caughtUp" -> caughtUp = parser.getBooleanValue();
        default -> parser.skipChildren();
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
        case "receipt" -> receipt = parser.getValueAsString();
        case "visibilityMillis" -> millis = parser.getLongValue();
        default -> parser.skipChildren();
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
