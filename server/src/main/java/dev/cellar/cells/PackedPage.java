package dev.cellar.cells;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.PackedPages;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a page as {@link PackedPages} lays it out. */
public final class PackedPage {
  private static final int CELL_BYTES = 3 * Integer.BYTES + 4 * Long.BYTES;

  /** A change's cell, and what follows it in a page. */
  public record Change(CellVersion cell, boolean inserts, Bytes id, @Nullable Bytes previous) {}

  private final ByteBuffer out;
  private Bytes lastColumn = Bytes.EMPTY;

  /** {@code extraBytes} is the size of all that will be added besides the cells. */
  private PackedPage(
      @Nullable String cursor, boolean more, List<CellVersion> cells, int extraBytes) {
    Bytes text = cursor == null ? null : Bytes.utf8(cursor);
    int size = size(text) + 1 + Integer.BYTES + extraBytes;
    Bytes column = lastColumn;
    for (CellVersion cell : cells) {
      size += CELL_BYTES + cell.key().row().length() + (cell.deleted() ? 0 : body(cell).length());
      size += column.equals(cell.key().column()) ? 0 : cell.key().column().length();
      column = cell.key().column();
    }
    out = ByteBuffer.allocate(size);
    string(text).flag(more).out.putInt(cells.size());
  }

  /** Whether the type comes first in {@code Accept}, with no parameter. */
  public static boolean isWanted(Request request) {
    return request.headerLines("Accept").stream()
        .anyMatch(it -> it.split(",", 2)[0].equals(PackedPages.TYPE));
  }

  /** Their bodies must be loaded. */
  public static Response ofCells(List<CellVersion> cells, @Nullable String next) {
    PackedPage page = new PackedPage(next, next != null, cells, 0);
    cells.forEach(page::cell);
    return page.response();
  }

  public static Response ofChanges(List<Change> changes, String cursor, boolean more) {
    List<CellVersion> cells = new ArrayList<>(changes.size());
    int extraBytes = 0;
    for (Change change : changes) {
      cells.add(change.cell);
      extraBytes += 1 + size(change.id) + size(change.previous);
    }
    PackedPage page = new PackedPage(cursor, more, cells, extraBytes);
    changes.forEach(it -> page.cell(it.cell).flag(it.inserts).string(it.id).string(it.previous));
    return page.response();
  }

  /** The bytes that {@link #string} adds. */
  private static int size(@Nullable Bytes string) {
    return Integer.BYTES + (string == null ? 0 : string.length());
  }

  private PackedPage cell(CellVersion cell) {
    Bytes column = cell.key().column();
    string(cell.key().row()).string(lastColumn.equals(column) ? null : column);
    lastColumn = column;
    out.putLong(cell.version()).putLong(cell.position());
    out.putLong(cell.time()).putLong(cell.expires());
    return string(cell.deleted() ? null : body(cell));
  }

  private PackedPage flag(boolean value) {
    out.put((byte) (value ? 1 : 0));
    return this;
  }

  private PackedPage string(@Nullable Bytes value) {
    if (value == null) {
      out.putInt(PackedPages.ABSENT);
    } else {
      out.putInt(value.length()).put(value.array());
    }
    return this;
  }

  private Response response() {
    if (out.hasRemaining()) {
      throw new IllegalStateException("a page is shorter than its cells said");
    }
    // No cache may give it to a caller that expects JSON.
    return Response.of(PackedPages.TYPE, Bytes.wrap(out.array())).with("Cache-Control", "no-store");
  }

  private static Bytes body(CellVersion cell) {
    return requireNonNull(cell.body());
  }
}
