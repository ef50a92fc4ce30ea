package dev.cellar.cli.transfer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.cli.CellOutput;
import dev.cellar.client.Json;
import dev.cellar.client.SurrogateNames;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Cuts valid JSON into the source text of its parts, so that no number is ever converted. */
public final class JsonParts {
  public static final JsonFactory FACTORY = Json.newFactory();

  private JsonParts() {}

  /** An object's members, in order. Any other value has none. Of two namesakes the last counts. */
  public static Map<String, String> members(String json) {
    Map<String, String> members = new LinkedHashMap<>();
    if (json.startsWith("{")) {
      try (JsonParser parser = parser(json)) {
        parser.nextToken();
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
          String name = parser.currentName();
          parser.nextToken();
          members.put(name, source(json, parser));
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return members;
  }

  /** An array's elements. Any other value has none. */
  public static List<String> elements(String json) {
    List<String> elements = new ArrayList<>();
    if (json.startsWith("[")) {
      try (JsonParser parser = parser(json)) {
        parser.nextToken();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          elements.add(source(json, parser));
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return elements;
  }

  /** A string's content. Any other value stands for itself. */
  public static String text(String json) {
    if (!json.startsWith("\"")) {
      return json;
    }
    if (json.indexOf('\\') < 0) {
      return json.substring(1, json.length() - 1);
    }
    try (JsonParser parser = FACTORY.createParser(json)) {
      return parser.nextTextValue();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The object whose members have these names and this source text. */
  public static String object(Map<String, String> members) {
    StringJoiner object = new StringJoiner(",", "{", "}");
    members.forEach((name, value) -> object.add(CellOutput.quote(name) + ":" + value));
    return object.toString();
  }

  /** The value without the white space between its tokens. */
  public static String compact(String json) {
    StringBuilder compact = new StringBuilder(json.length());
    boolean inString = false;
    for (int i = 0; i < json.length(); i++) {
      char next = json.charAt(i);
      inString ^= next == '"';
      if (inString || next > ' ') {
        compact.append(next);
      }
      if (next == '\\') {
        compact.append(json.charAt(++i));
      }
    }
    return compact.toString();
  }

  /** A parser that takes half a surrogate pair in a member's name, as nodes do. */
  public static JsonParser parser(String json) throws IOException {
    return FACTORY.createParser(
        json.contains("\\u")
            ? new String(SurrogateNames.masked(json.getBytes(UTF_8)), UTF_8)
            : json);
  }

  /** Passes the value at the parser's cursor, and cuts it out of the text that is being parsed. */
  public static String source(String json, JsonParser parser) throws IOException {
    int from = (int) parser.currentTokenLocation().getCharOffset();
    parser.skipChildren().finishToken();
    return json.substring(from, (int) parser.currentLocation().getCharOffset());
  }
}
