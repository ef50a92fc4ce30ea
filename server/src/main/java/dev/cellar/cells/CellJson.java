package dev.cellar.cells;

import static dev.cellar.json.JsonBuffer.syntax;
import static java.util.Objects.requireNonNull;

import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Cells as the API shows them. */
public final class CellJson {
  /** About what a cell takes beside its body. */
  public static final int HEADING_BYTES = 160;

  private static final byte[] NEXT = syntax("'next':");
  private static final byte[] CELLS = syntax(",'cells':[");
  private static final byte[] ROW = syntax("'row':");
  private static final byte[] COLUMN = syntax(",'column':");
  private static final byte[] VERSION = syntax("'version':");
  private static final byte[] POSITION = syntax(",'position':");
  private static final byte[] TIME = syntax(",'time':");
  private static final byte[] EXPIRES = syntax(",'expires':");
  private static final byte[] DELETED = syntax(",'deleted':true");
  private static final byte[] BODY = syntax(",'body':");
  private static final byte[] REPEATED = syntax(",'repeated':true");
  private static final byte[] NO_BODY = syntax(",'bodyUnavailable':true");

  private CellJson() {}

  /** {@code {"next":...,"cells":[...]}}, unless the request asks for a {@link PackedPage}. */
  public static Response page(Request request, List<CellVersion> cells, @Nullable String next) {
    return page(request, cells, next, _ -> {});
  }

  /** The same, where {@code first} writes members before those, each with its comma. */
  public static Response page(
      Request request, List<CellVersion> cells, @Nullable String next, Consumer<JsonBuffer> first) {
    if (PackedPage.isWanted(request)) {
      return PackedPage.ofCells(cells, next);
    }
    JsonBuffer out = new JsonBuffer((cells.size() + 2) * HEADING_BYTES).append('{');
    first.accept(out);
    out.append(NEXT).string(next).append(CELLS);
    for (int i = 0; i < cells.size(); i++) {
      write(i == 0 ? out : out.append(','), cells.get(i));
    }
    return Response.json(out.append(']').append('}').toBytes());
  }

  /** The body must be loaded. */
  public static void write(JsonBuffer out, CellVersion cell) {
    members(out.append('{'), cell);
    out.append('}');
  }

  /** Adds to an object that has a member already. The body must be loaded. */
  public static void writeMembers(JsonWriter out, CellVersion cell) throws IOException {
    members(out.members().append(','), cell);
  }

  /** The members of a write's answer, with nothing around them. */
  static JsonBuffer members(JsonBuffer out, CellOp op, Outcome.Written written) {
    out.append(VERSION).number(written.version()).append(POSITION).number(written.position());
    if (written.repeated()) {
      out.append(REPEATED);
    }
    if (!op.returnsBody() || op.kind() == CellOp.Kind.DELETE) {
      return out;
    }
    Bytes body = op.patches() ? written.body() : op.body();
    return body == null ? out.append(NO_BODY) : out.append(BODY).value(body);
  }

  /** The members of a cell whose body is loaded, with nothing around them. */
  public static void members(JsonBuffer out, CellVersion cell) {
    heading(out, cell);
    if (!cell.deleted()) {
      out.append(BODY).value(requireNonNull(cell.body()));
    }
  }

  /** The same without the body. */
  public static void heading(JsonBuffer out, CellVersion cell) {
    out.append(ROW).string(cell.key().row()).append(COLUMN).string(cell.key().column());
    out.append(',').append(VERSION).number(cell.version());
    out.append(POSITION).number(cell.position()).append(TIME).time(cell.time());
    if (cell.expires() != 0) {
      out.append(EXPIRES).time(cell.expires());
    }
    if (cell.deleted()) {
      out.append(DELETED);
    }
  }
}
