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
    return body().length == 0 ? Json.NULL : Wire.read(body, Wire::raw);
  }

  boolean wasForwarded() {
    return header("Cellar-Forwarded").isPresent();
  }

  /** Reads the reply to an operation that was sent alone. */
  Answer answer(Operation operation) {
    if (!succeeded()) {
      return new Answer(null, null, problem());
    }
    if (operation.writes()) {
      return Wire.read(body, Answer::read);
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
    return new Answer(null, cell, null);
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

  private Problem problem() {
    Problem stated;
    try {
      stated = Wire.read(body, Answer::read).problem();
    } catch (UncheckedIOException e) {
      stated = null;
    }
    if (stated == null) {
      stated =
          Problem.of(
              status, Problem.BAD_REPLY, "the reply is HTTP " + status + ", and not from Cellar");
    }
    long seconds =
        header("Retry-After")
            .filter(value -> value.matches("[0-9]{1,6}"))
            .map(Long::parseLong)
            .orElse(0L);
    return new Problem(
        status, stated.code(), stated.detail(), stated.index(), Duration.ofSeconds(seconds));
  }
}
