package dev.cellar.cli.transfer.importing;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.ExportMark;
import dev.cellar.cli.transfer.JsonParts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns the text of one JSON record into a cell. Numbers are never converted on the way. */
final class JsonCells {
  /** The members of an export's line. Any other is a user's data, and must not be dropped. */
  private static final List<String> EXPORTED =
      List.of("row", "column", "body", "version", "position", "time", "expires", ExportMark.MEMBER);

  /** A string's content, or any other value's source text. */
  private record Value(JsonToken token, String text, String source) {}

  private final String record;
  private final List<String> wanted;
  private final Map<String, Value> values = new HashMap<>();
  private final List<String> names = new ArrayList<>();
  private @Nullable String ambiguous;

  private JsonCells(String record, List<String> wanted) {
    this.record = record;
    this.wanted = wanted;
  }

  /** With no keys, the record must be a line of an export. {@code column} overrides its column. */
  static ParsedRecord entry(long line, String record, List<String> keys, @Nullable String column) {
    JsonCells fields = new JsonCells(record, keys.isEmpty() ? EXPORTED : keys);
    try (JsonParser parser = JsonParts.parser(record)) {
      if (parser.nextToken() != JsonToken.START_OBJECT) {
        return new ParsedRecord.Bad(line, "the record is not a JSON object");
      }
      fields.collect(parser, "");
      if (parser.nextToken() != null) {
        return new ParsedRecord.Bad(line, "more follows the record on its line");
      }
    } catch (JsonProcessingException e) {
      return new ParsedRecord.Bad(line, JsonValues.explain(e));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (fields.ambiguous != null) {
      return new ParsedRecord.Bad(
          line, "the field " + CellOutput.quote(fields.ambiguous) + " occurs twice");
    }
    return keys.isEmpty() ? fields.exported(line, column) : fields.keyed(line, column);
  }

  /** Walks one object, and those inside it that a dotted name leads through. */
  private void collect(JsonParser parser, String prefix) throws IOException {
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      String path = prefix + name;
      JsonToken token = parser.nextToken();
      if (prefix.isEmpty()) {
        names.add(name);
      }
      if (wanted.contains(path)) {
        ambiguous = values.put(path, value(parser, token)) == null ? ambiguous : path;
      } else if (token == JsonToken.START_OBJECT
          && wanted.stream().anyMatch(key -> key.startsWith(path + "."))) {
        collect(parser, path + ".");
      } else {
        parser.skipChildren();
      }
    }
  }

  private Value value(JsonParser parser, JsonToken token) throws IOException {
    String text = parser.getText();
    return new Value(token, text, JsonParts.source(record, parser));
  }

  private ParsedRecord keyed(long line, @Nullable String column) {
    List<String> parts = new ArrayList<>();
    for (String key : wanted) {
      Value value = values.get(key);
      String field = "the key field " + CellOutput.quote(key);
      if (value == null) {
        return new ParsedRecord.Bad(line, field + " is missing; the record has " + describeNames());
      }
      if (value.token() == JsonToken.VALUE_NULL || value.text().isEmpty()) {
        return new ParsedRecord.Bad(line, field + " is empty");
      }
      if (!value.token().isScalarValue()) {
        return new ParsedRecord.Bad(line, field + " is an object or an array");
      }
      parts.add(value.text());
    }
    return ParsedRecord.of(
        line,
        ParsedRecord.rowKey(parts),
        column == null ? ParsedRecord.DEFAULT_COLUMN : column,
        record);
  }

  private ParsedRecord exported(long line, @Nullable String chosenColumn) {
    Value row = values.get("row");
    Value column = values.get("column");
    Value body = values.get("body");
    if (row == null
        || column == null
        || body == null
        || row.token() != JsonToken.VALUE_STRING
        || column.token() != JsonToken.VALUE_STRING
        || !EXPORTED.containsAll(names)) {
      return new ParsedRecord.Bad(
          line, "this is not a line of an export, so --key must choose from " + describeNames());
    }
    ParsedRecord.Origin origin;
    try {
      origin = origin();
    } catch (IllegalArgumentException | DateTimeException _) {
      return new ParsedRecord.Bad(line, "version, expires or export is not as an export writes it");
    }
    return ParsedRecord.of(
        line,
        row.text(),
        chosenColumn == null ? column.text() : chosenColumn,
        body.source(),
        origin);
  }

  private ParsedRecord.Origin origin() {
    return new ParsedRecord.Origin(
        given("version").map(Long::parseLong).orElse(0L),
        given("expires").map(Instant::parse).orElse(null),
        given(ExportMark.MEMBER)
            .map(json -> ExportMark.parse(json).orElseThrow(IllegalArgumentException::new))
            .orElse(null));
  }

  private Optional<String> given(String name) {
    return Optional.ofNullable(values.get(name))
        .filter(value -> value.token() != JsonToken.VALUE_NULL)
        .map(value -> value.token().isScalarValue() ? value.text() : value.source());
  }

  private String describeNames() {
    return names.isEmpty()
        ? "no fields"
        : String.join(", ", names.stream().limit(30).map(CsvColumn::shortened).toList());
  }
}
