package dev.cellar.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.api.PackedPages;
import dev.cellar.client.Cell;
import dev.cellar.client.Change;
import dev.cellar.client.ChangePage;
import dev.cellar.client.Json;
import dev.cellar.client.Page;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads a page that is laid out as {@link PackedPages} says. Each body is a copy, so that a cell
 * which the caller keeps does not keep its whole page.
 */
final class PackedPageReader {
  private final ByteBuffer in;
  private final @Nullable String cursor;
  private final boolean more;
  private String column = "";

  PackedPageReader(byte[] page) {
    in = ByteBuffer.wrap(page);
    cursor = text();
    more = flag();
  }

  /** The cursor of the following page, if there is one. */
  @Nullable String next() {
    return more ? present(cursor) : null;
  }

  Page<Cell> cells() {
    return new Page<>(items(this::cell), next());
  }

  ChangePage changes() {
    return new ChangePage(items(this::change), present(cursor), !more);
  }

  private <T> List<T> items(Supplier<T> item) {
    int count = length();
    require(count != PackedPages.ABSENT);
    List<T> items = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      items.add(item.get());
    }
    require(!in.hasRemaining());
    return items;
  }

  private Cell cell() {
    String row = present(text());
    String other = text();
    column = other == null ? column : other;
    require(in.remaining() >= 4 * Long.BYTES);
    long version = in.getLong();
    long position = in.getLong();
    Instant time = ReplyReaders.timeOf(in.getLong());
    long expires = in.getLong();
    byte[] body = bytes();
    return new Cell(
        row,
        column,
        version,
        position,
        body == null ? Json.NULL : PackageAccess.get().json(body),
        body == null,
        expires == 0 ? null : ReplyReaders.timeOf(expires),
        time);
  }

  private Change change() {
    Cell cell = cell();
    Change.Op written = flag() ? Change.Op.INSERT : Change.Op.UPDATE;
    String id = present(text());
    byte[] previous = bytes();
    return new Change(
        id,
        cell.deleted() ? Change.Op.DELETE : written,
        cell.row(),
        cell.column(),
        cell.version(),
        cell.position(),
        cell.time(),
        cell.body(),
        cell.deleted(),
        previous == null || previous.length == 0 ? null : PackageAccess.get().json(previous),
        previous != null && previous.length == 0,
        cell.expires(),
        0,
        null);
  }

  private boolean flag() {
    require(in.hasRemaining());
    return in.get() == 1;
  }

  private @Nullable String text() {
    int length = length();
    if (length == PackedPages.ABSENT) {
      return null;
    }
    int from = in.position();
    in.position(from + length);
    return new String(in.array(), from, length, UTF_8);
  }

  private byte @Nullable [] bytes() {
    int length = length();
    if (length == PackedPages.ABSENT) {
      return null;
    }
    byte[] bytes = new byte[length];
    in.get(bytes);
    return bytes;
  }

  private int length() {
    require(in.remaining() >= Integer.BYTES);
    int length = in.getInt();
    require(length >= PackedPages.ABSENT && length <= in.remaining());
    return length;
  }

  private String present(@Nullable String text) {
    if (text == null) {
      throw malformed();
    }
    return text;
  }

  private void require(boolean sound) {
    if (!sound) {
      throw malformed();
    }
  }

  private UncheckedIOException malformed() {
    String detail = "it is not the page that was expected, near byte " + in.position();
    return new UncheckedIOException(detail, new IOException(detail));
  }
}
