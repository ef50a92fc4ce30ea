package dev.cellar.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds what a body holds at a dotted path, without keeping more than one value at a time. */
public final class FieldValues {
  private FieldValues() {}

  /**
   * Gives each value as {@link SortKeys} bytes. An array, at the path's end or on the way, stands
   * for its elements. A dot in the path also matches a dot in a member's name. A null path is the
   * text itself.
   */
  public static void forEach(Bytes text, @Nullable String path, Consumer<Bytes> action) {
    JsonText.read(
        text,
        parser -> {
          visit(parser, text, path, action);
          return text;
        });
  }

  /** The path is null at its end. */
  private static void visit(
      JsonParser parser, Bytes text, @Nullable String path, Consumer<Bytes> action)
      throws IOException {
    if (parser.hasToken(JsonToken.START_ARRAY)) {
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        visit(parser, text, path, action);
      }
    } else if (path == null) {
      action.accept(SortKeys.read(parser));
    } else if (parser.hasToken(JsonToken.START_OBJECT)) {
      membersOnPath(parser, text, path)
          .forEach((name, value) ->
              forEach(value, name.equals(path) ? null : path.substring(name.length() + 1), action));
    }
  }

  /** Of members with the same name the last counts, so none can be entered before the end. */
  private static Map<String, Bytes> membersOnPath(JsonParser parser, Bytes text, String path)
      throws IOException {
    Map<String, Bytes> members = new LinkedHashMap<>();
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      String name = parser.currentName();
      parser.nextToken();
      if (path.startsWith(name)
          && (path.length() == name.length() || path.charAt(name.length()) == '.')) {
        members.put(name, JsonText.slice(parser, text));
      } else {
        parser.skipChildren();
      }
    }
    return members;
  }
}
