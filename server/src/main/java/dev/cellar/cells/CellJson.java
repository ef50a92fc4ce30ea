package dev.cellar.cells;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.cellar.http.Response;
import dev.cellar.json.JsonWriter;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.util.Times;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Cells as the API shows them. */
public final class CellJson {
  private CellJson() {}

  /** {@code {"cells":[...],"next":...}} */
  public static Response page(List<CellVersion> cells, @Nullable String next) {
    return Response.json(out -> {
      out.json().writeStartObject();
      out.json().writeArrayFieldStart("cells");
      for (CellVersion cell : cells) {
        write(out, cell);
      }
      out.json().writeEndArray();
      out.json().writeStringField("next", next);
      out.json().writeEndObject();
    });
  }

  public static void write(JsonWriter out, CellVersion cell) throws IOException {
    out.json().writeStartObject();
    writeMembers(out, cell);
    out.json().writeEndObject();
  }

  /** The body must be loaded. */
  public static void writeMembers(JsonWriter out, CellVersion cell) throws IOException {
    writeHeading(out, cell);
    if (!cell.deleted()) {
      out.json().writeFieldName("body");
      out.raw(requireNonNull(cell.body()));
    }
  }

  /** Every member but the body. */
  public static void writeHeading(JsonWriter out, CellVersion cell) throws IOException {
    JsonGenerator json = out.json();
    json.writeStringField("row", cell.key().row().text());
    json.writeStringField("column", cell.key().column().text());
    json.writeNumberField("version", cell.version());
    json.writeNumberField("position", cell.position());
    json.writeStringField("time", Times.format(cell.time()));
    if (cell.expires() != 0) {
      json.writeStringField("expires", Times.format(cell.expires()));
    }
    if (cell.deleted()) {
      json.writeBooleanField("deleted", true);
    }
  }

  static void write(JsonWriter out, Outcome.Written written) throws IOException {
    out.json().writeStartObject();
    writeMembers(out, written);
    out.json().writeEndObject();
  }

  static void writeMembers(JsonWriter out, Outcome.Written written) throws IOException {
    out.json().writeNumberField("version", written.version());
    out.json().writeNumberField("position", written.position());
    if (written.repeated()) {
      out.json().writeBooleanField("repeated", true);
    }
  }
}
