package dev.cellar.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;

class JsonContainerTest {
  private static final String[] IN_STRINGS = {
    "a", "z", "!", "#", "~", "^", "Z", " ", "{", "}", "[", "]", "|", "\\\"", "\\\\", "\\n",
    "\\u005c", "¢", "ۛ", "ܜ", "ݝ", "😢"
  };

  private final Random random = new Random(3);

  @Test
  void itEndsWhereTheContainerDoesWhateverLiesAroundIt() {
    for (int round = 0; round < 20_000; round++) {
      int depth = 1 + random.nextInt(5);
      String before = " ".repeat(random.nextInt(9));
      String json = before + value(depth);
      byte[] text = (json + (random.nextBoolean() ? "" : "]\"}" + value(1))).getBytes(UTF_8);
      int end = json.getBytes(UTF_8).length;
      assertThat(JsonScanner.valueEnd(text, 0)).as(json).isEqualTo(end);

      assertThat(JsonContainer.at(text, before.length()))
          .as(json)
          .isEqualTo(new JsonContainer(end, depth));
      byte[] cut = Arrays.copyOf(text, random.nextInt(before.length() + 1, end));
      assertThat(JsonContainer.at(cut, before.length()).end())
          .as(json)
          .isEqualTo(JsonScanner.INVALID);
    }
  }

  private String value(int depth) {
    if (depth == 0) {
      return random.nextBoolean() ? string() : Integer.toString(random.nextInt(1000));
    }
    boolean object = random.nextBoolean();
    StringJoiner items =
        object ? new StringJoiner(",", "{", "}") : new StringJoiner(", ", "[", "]");
    int count = random.nextInt(depth == 1 ? 0 : 1, 4);
    for (int i = 0; i < count; i++) {
      items.add((object ? string() + ":" : "") + value(i == 0 ? depth - 1 : random.nextInt(depth)));
    }
    return items.toString();
  }

  private String string() {
    StringBuilder text = new StringBuilder("\"");
    for (int left = random.nextInt(20); left > 0; left--) {
      text.append(IN_STRINGS[random.nextInt(random.nextBoolean() ? 8 : IN_STRINGS.length)]);
    }
    return text.append('"').toString();
  }
}
