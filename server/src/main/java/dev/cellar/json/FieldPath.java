package dev.cellar.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A path into a body, such as {@code driver.id}. The dot between two names matches either nesting
 * or a dot in a member's name. A dot within a name matches only the latter.
 */
public record FieldPath(List<String> names) {
  public static final int MAX_NAMES = 16;

  private static final Pattern SEPARATOR = Pattern.compile("(?<!\\\\)\\.");

  /**
   * Reads a user's path. A backslash escapes a dot or a name's leading $, and is otherwise itself.
   */
  public static FieldPath parse(String text) {
    if (text.length() > Limits.MAX_KEY_BYTES
        || text.getBytes(UTF_8).length > Limits.MAX_KEY_BYTES
        || !UTF_8.newEncoder().canEncode(text)) {
      throw ProblemException.badRequest(
          "a path is up to %d bytes of valid UTF-8, not '%s'"
              .formatted(Limits.MAX_KEY_BYTES, JsonText.brief(text)));
    }
    List<String> names = List.of(SEPARATOR.split(text, -1));
    if (names.contains("") || names.size() > MAX_NAMES) {
      throw ProblemException.badRequest(
          "a path is up to %d names joined by dots, such as driver.id, not '%s'"
              .formatted(MAX_NAMES, JsonText.brief(text)));
    }
    return new FieldPath(
        names.stream()
            .map(name -> name.substring(name.startsWith("\\$") ? 1 : 0).replace("\\.", "."))
            .toList());
  }

  /** A checked path in which a backslash escapes nothing, as in the fields of an index. */
  public static FieldPath verbatim(String text) {
    return new FieldPath(List.of(text.split("\\.", -1)));
  }

  /** The path as a user would write it. */
  @Override
  public String toString() {
    String text = names.stream().map(name -> name.replace(".", "\\.")).collect(joining("."));
    return text.startsWith("$") ? "\\" + text : text;
  }
}
