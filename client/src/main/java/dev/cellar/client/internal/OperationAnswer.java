package dev.cellar.client.internal;

import dev.cellar.api.ErrorCode;
import dev.cellar.client.Cell;
import dev.cellar.client.Json;
import dev.cellar.client.Written;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * What a node said about one operation: one of the first three, or none for a check that held.
 *
 * @param body the new body, if a write asked for it and the node could give it
 */
public record OperationAnswer(
    @Nullable Written written,
    @Nullable Cell cell,
    @Nullable AttemptFailure problem,
    @Nullable Json body) {

  public static OperationAnswer failed(@Nullable AttemptFailure problem) {
    return new OperationAnswer(null, null, problem, null);
  }

  /** Reads an acknowledgement, problem details, or one result of a batch. */
  public static OperationAnswer read(ReplyParser parser) throws IOException {
    return read(parser, false);
  }

  /** The result of a check has only a status. */
  public static OperationAnswer read(ReplyParser parser, boolean check) throws IOException {
    int status = 200;
    int index = -1;
    long version = -1;
    long position = -1;
    boolean repeated = false;
    String code = null;
    String detail = "";
    Cell cell = null;
    Json body = null;
    for (String field = parser.nextField(); field != null; field = parser.nextField()) {
      switch (field) {
        case "status" -> status = (int) parser.number();
        case "index" -> index = (int) parser.number();
        case "version" -> version = parser.number();
        case "position" -> position = parser.number();
        case "repeated" -> repeated = parser.flag();
        case "code" -> code = parser.text();
        case "detail" -> detail = parser.text();
        case "cell" -> cell = ReplyReaders.cell(parser);
        case "body" -> body = parser.raw();
        default -> parser.skip();
      }
    }
    if (code != null && status >= 400) {
      return failed(new AttemptFailure(status, code, detail, index, Duration.ZERO));
    }
    if (cell != null || (check && status == 200)) {
      return new OperationAnswer(null, cell, null, null);
    }
    if (version < 0 || position < 0) {
      throw new IOException("it has no version and position");
    }
    return new OperationAnswer(new Written(version, position, repeated), null, null, body);
  }

  public static List<OperationAnswer> readBatch(byte[] reply, int operations) {
    return readBatch(reply, operations, index -> false);
  }

  public static List<OperationAnswer> readBatch(
      byte[] reply, int operations, IntPredicate isCheck) {
    AtomicInteger index = new AtomicInteger();
    return ReplyParser.read(
        reply,
        parser -> {
          List<OperationAnswer> answers =
              ReplyReaders.page(
                      parser, "results", item -> read(item, isCheck.test(index.getAndIncrement())))
                  .items();
          if (answers.size() != operations) {
            throw new IOException(answers.size() + " results for " + operations + " operations");
          }
          return answers;
        });
  }

  /** The problem, unless it is only that a get found nothing. */
  public @Nullable AttemptFailure failureOf(boolean writes) {
    boolean absent = problem != null && !writes && ErrorCode.CELL_NOT_FOUND.is(problem.code());
    return absent ? null : problem;
  }
}
