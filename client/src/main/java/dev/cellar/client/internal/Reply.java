package dev.cellar.client.internal;

import dev.cellar.api.PackedPages;
import dev.cellar.client.Cell;
import dev.cellar.client.ChangePage;
import dev.cellar.client.Json;
import dev.cellar.client.Page;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.MessageHeaders;

/** A whole HTTP response. */
@SuppressWarnings("ArrayRecordComponent") // Replies are never compared.
public record Reply(int status, MessageHeaders headers, byte[] content) {

  /** The body of a success. For any other reply, throws {@link AttemptFailure.Thrown}. */
  public byte[] body() {
    return successful().content;
  }

  /** This reply if it is a success. For any other, throws {@link AttemptFailure.Thrown}. */
  public Reply successful() {
    if (!succeeded()) {
      throw problem().thrown();
    }
    return this;
  }

  public Json json() {
    return body().length == 0 ? Json.NULL : ReplyParser.read(content, ReplyParser::raw);
  }

  public <T> T read(ReplyParser.Reader<T> reader) {
    return ReplyParser.read(body(), reader);
  }

  public Page<Cell> cells() {
    return isPacked() ? new PackedPageReader(body()).cells() : read(ReplyReaders::cells);
  }

  public ChangePage changes() {
    return isPacked() ? new PackedPageReader(body()).changes() : read(ReplyReaders::changePage);
  }

  /** The cursor of the page after this one, if that can be told without reading the items. */
  public Optional<String> next() {
    return Optional.ofNullable(isPacked() ? new PackedPageReader(body()).next() : null);
  }

  public boolean wasForwarded() {
    return headers.containsHeader("Cellar-Forwarded");
  }

  /** Reads the reply to an operation that was sent alone. */
  public OperationAnswer answer(boolean writes, String row, String column) {
    if (!succeeded()) {
      return OperationAnswer.failed(problem());
    }
    if (writes) {
      return ReplyParser.read(content, OperationAnswer::read);
    }
    long position = number("ETag");
    Cell cell =
        new Cell(
            row,
            column,
            number("Cellar-Version"),
            position,
            PackageAccess.get().json(content),
            false,
            header("Cellar-Expires").map(Instant::parse).orElse(null),
            header("Cellar-Time").map(Instant::parse).orElse(ReplyReaders.timeOf(position)));
    return new OperationAnswer(null, cell, null, null);
  }

  private boolean isPacked() {
    return header("Content-Type").filter(PackedPages.TYPE::equals).isPresent();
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
      stated = ReplyParser.read(content, OperationAnswer::read).problem();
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
