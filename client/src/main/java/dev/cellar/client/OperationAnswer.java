package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a node said about one operation: exactly one of these three. */
record OperationAnswer(
    @Nullable Written written, @Nullable Cell cell, @Nullable AttemptFailure problem) {

  /** Reads an acknowledgement, problem details, or one result of a batch. */
  static OperationAnswer read(ReplyParser wire) throws IOException {
    int status = 200;
    int index = -1;
    long version = -1;
    long position = -1;
    boolean repeated = false;
    String code = null;
    String detail = "";
    Cell cell = null;
    for (String field = wire.nextField(); field != null; field = wire.nextField()) {
      switch (field) {
        case "status" -> status = (int) wire.number();
        case "index" -> index = (int) wire.number();
        case "version" -> version = wire.number();
        case "position" -> position = wire.number();
        case "repeated" -> repeated = wire.flag();
        case "code" -> code = wire.text();
        case "detail" -> detail = wire.text();
        case "cell" -> cell = readCell(wire);
        default -> wire.skip();
      }
    }
    if (code != null && status >= 400) {
      return new OperationAnswer(
          null, null, new AttemptFailure(status, code, detail, index, Duration.ZERO));
    }
    if (cell != null) {
      return new OperationAnswer(null, cell, null);
    }
    if (version < 0 || position < 0) {
      throw new IOException("it has no version and position");
    }
    return new OperationAnswer(new Written(version, position, repeated), null, null);
  }

  static List<OperationAnswer> readBatch(byte[] reply, int operations) {
    return ReplyParser.read(
        reply,
        wire -> {
          List<OperationAnswer> answers = readPage(wire, "results", OperationAnswer::read).items();
          if (answers.size() != operations) {
            throw new IOException(answers.size() + " results for " + operations + " operations");
          }
          return answers;
        });
  }

  static <T> Page<T> readPage(ReplyParser wire, String listName, ReplyParser.Reader<T> item)
      throws IOException {
    List<T> items = null;
    String next = null;
    for (String field = wire.nextField(); field != null; field = wire.nextField()) {
      if (field.equals(listName)) {
        items = wire.list(item);
      } else if (field.equals("next")) {
        next = wire.textOrNull();
      } else {
        wire.skip();
      }
    }
    if (items == null) {
      throw new IOException("it has no " + listName);
    }
    return new Page<>(items, next);
  }

  static Cell readCell(ReplyParser wire) throws IOException {
    String row = "";
    String column = "";
    long version = 0;
    long position = 0;
    Json body = Json.NULL;
    boolean deleted = false;
    String expires = null;
    for (String field = wire.nextField(); field != null; field = wire.nextField()) {
      switch (field) {
        case "row" -> row = wire.text();
        case "column" -> column = wire.text();
        case "version" -> version = wire.number();
        case "position" -> position = wire.number();
        case "body" -> body = wire.raw();
        case "deleted" -> deleted = wire.flag();
        case "expires" -> expires = wire.textOrNull();
        default -> wire.skip();
      }
    }
    return new Cell(
        row,
        column,
        version,
        position,
        body,
        deleted,
        expires == null ? null : Instant.parse(expires));
  }

  /** The problem, unless it is only that a get found nothing. */
  @Nullable AttemptFailure failureOf(Operation operation) {
    boolean absent =
        problem != null && !operation.writes() && ErrorCode.CELL_NOT_FOUND.is(problem.code());
    return absent ? null : problem;
  }

  /** The result of an operation that did not fail. */
  Result success() {
    return new Result(written, cell, null);
  }
}
