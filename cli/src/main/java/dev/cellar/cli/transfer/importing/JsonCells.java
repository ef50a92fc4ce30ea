package dev.cellar.cli.transfer.importing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.cli.CellOutput;
import dev.cellar.client.SurrogateNames;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns the text of one JSON record into a cell. Numbers are never converted on the way. */
final class JsonCells {
  private static final List<String> EXPORTED = List.of("row", "column", "body");

  /** What may stand beside them. Any other field is a user's data, and must not be dropped. */
  private static final Set<String> METADATA = Set.of("version", "position", "time", "expires");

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
    String readable =
        record.contains("\\u")
            ? new String(SurrogateNames.masked(record.getBytes(UTF_8)), UTF_8)
            : record;
    try (JsonParser parser = JsonRecords.FACTORY.createParser(readable)) {
      if (parser.nextToken() != JsonToken.START_OBJECT) {
        return new ParsedRecord.Bad(line, "the record is not a JSON object");
      }
      fields.collect(parser, "");
      if (parser.nextToken() != null) {
        return new ParsedRecord.Bad(line, "more follows the record on its line");
      }
    } catch (JsonProcessingException e) {
      return new ParsedRecord.Bad(line, JsonRecords.explain(e));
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
    int from = (int) parser.currentTokenLocation().getCharOffset();
    String text = parser.getText();
    parser.skipChildren();
    String source = record.substring(from, (int) parser.currentLocation().getCharOffset());
    return new Value(token, text, source);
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
        column == null ? ImportCommand.DEFAULT_COLUMN : column,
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
        || !names.stream().allMatch(name -> EXPORTED.contains(name) || METADATA.contains(name))) {
      return new ParsedRecord.Bad(
          line, "this is not a line of an export, so --key must choose from " + describeNames());
    }
    return ParsedRecord.of(
        line, row.text(), chosenColumn == null ? column.text() : chosenColumn, body.source());
  }

  private String describeNames() {
    return names.isEmpty()
        ? "no fields"
        : String.join(", ", names.stream().limit(30).map(CsvColumn::shortened).toList());
  }
}
