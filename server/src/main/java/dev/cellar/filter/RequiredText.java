package dev.cellar.filter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;

/**
 * Strings that a body must have in its text to match a filter. Searching for them costs a fraction
 * of walking the body, and most scans are for a string that few bodies have.
 */
final class RequiredText {
  /** The search compares a string anew at each place, so it must be short. */
  private static final int MAX_BYTES = 32;

  private static final int MAX_STRINGS = 4;

  /** As Latin-1, which makes each byte a character and lets the JDK's vector search find them. */
  private final List<String> texts = new ArrayList<>();

  RequiredText(Filter filter) {
    for (Filter part : filter.conjuncts()) {
      if (part instanceof Filter.Field(var _, Filter.In(var keys))
          && keys.size() == 1
          && SortKeys.Kind.STRING.includes(keys.getFirst())
          && texts.size() < MAX_STRINGS) {
        String text = latin1(SortKeys.textOf(keys.getFirst())) + '"';
        texts.add(text.substring(Math.max(0, text.length() - MAX_BYTES)));
      }
    }
  }

  /** False only if the body cannot match. With an escape in it, it could spell any string. */
  boolean mayBeIn(Bytes body) {
    if (texts.isEmpty()) {
      return true;
    }
    String whole = latin1(body);
    for (String text : texts) {
      if (!whole.contains(text)) {
        return whole.indexOf('\\') >= 0;
      }
    }
    return true;
  }

  private static String latin1(Bytes bytes) {
    return new String(bytes.array(), ISO_8859_1);
  }
}
