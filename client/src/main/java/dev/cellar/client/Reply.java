package dev.cellar.client;

import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.MessageHeaders;

/** A whole HTTP response. */
final class Reply {
  private final int status;
  private final MessageHeaders headers;
  private final byte[] body;

  Reply(int status, MessageHeaders headers, byte[] body) {
    this.status = status;
    this.headers = headers;
    this.body = body;
  }

  /** The body of a success. For any other reply, throws its problem in a carrier. */
  byte[] body() {
    if (!succeeded()) {
      throw problem().carrier();
    }
    return body;
  }

  Json json() {
    return body().length == 0 ? Json.NULL : ReplyParser.read(body, ReplyParser::raw);
  }

  boolean wasForwarded() {
    return header("Cellar-Forwarded").isPresent();
  }

  /** Reads the reply to an operation that was sent alone. */
  OperationAnswer answer(Operation operation) {
    if (!succeeded()) {
      return new OperationAnswer(null, null, problem());
    }
    if (operation.writes()) {
      return ReplyParser.read(body, OperationAnswer::read);
    }
    Cell cell =
        new Cell(
            operation.row(),
            operation.column(),
            number("Cellar-Version"),
            number("ETag"),
            Json.trusted(body),
            false,
            header("Cellar-Expires").map(Instant::parse).orElse(null));
    return new OperationAnswer(null, cell, null);
  }

  private boolean succeeded() {
    return status / 100 == 2;
  }

  private Optional<String> header(String name) {
    return Optional.ofNullable(headers.getFirstHeader(name)).map(Header::getValue);
  }

  private long number(String name) {
    String value =
        header(name)
            .orElseThrow(() -> new IllegalArgumentException("it has no " + name + " header"));
    return Long.parseLong(value.replace("W/", "").replace("\"", ""));
  }

  private AttemptFailure problem() {
    AttemptFailure stated;
    try {
      stated = ReplyParser.read(body, OperationAnswer::read).problem();
    } catch (UncheckedIOException e) {
      stated = null;
    }
    if (stated == null) {
      stated =
          AttemptFailure.of(
              status,
              AttemptFailure.BAD_REPLY,
              "the reply is HTTP " + status + ", and not from Cellar");
    }
    long seconds =
        header("Retry-After")
            .filter(value -> value.matches("[0-9]{1,6}"))
            .map(Long::parseLong)
            .orElse(0L);
    return new AttemptFailure(
        status, stated.code(), stated.detail(), stated.index(), Duration.ofSeconds(seconds));
  }
}
