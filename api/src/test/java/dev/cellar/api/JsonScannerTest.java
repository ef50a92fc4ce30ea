package dev.cellar.api;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Jackson and the JDK's decoder are the references. */
class JsonScannerTest {
  private static final String[] SEEDS = {
    "{\"a\" : [1, -0.5e+10, 0, 2E3, true, false, null, {}, [ ]], \"b\":{\"c\":\"\"}}",
    " \"\\\" \\\\ \\/ \\b\\f\\n\\r\\t \\u00eF \\ud800\" ",
    "[\"\u0080\u07ff\u0800\ud7ff\ue000\uffff\ud800\udc00\udbff\udfff\"]",
    "{\"\\udc00\":-12.50}",
    "0",
    "null"
  };
  private static final byte[] ALPHABET =
      "{}[]\",:\\ \n\t\f\0\037019-+.eEugtn/\177\200\217\220\237\240\277\300\301\302\340\355\360\364\365"
          .getBytes(ISO_8859_1);

  @Test
  void itTakesExactlyWhatTheParserAndTheDecoderTake() {
    Random random = new Random(1);
    int valid = 0;
    for (int round = 0; round < 30_000; round++) {
      byte[] text = SEEDS[round % SEEDS.length].getBytes(UTF_8);
      for (int edits = random.nextInt(3); edits > 0 && text.length > 0; edits--) {
        text = edited(text, random);
      }
      String shown = new String(text, ISO_8859_1);
      int end = JsonScanner.valueEnd(text, 0);
      boolean whole = end >= 0 && JsonScanner.skipSpace(text, end) == text.length;
      assertThat(whole).as(shown).isEqualTo(parses(text));
      assertThat(JsonScanner.isUtf8(text))
          .as(shown)
          .isEqualTo(Arrays.equals(new String(text, UTF_8).getBytes(UTF_8), text));
      valid += whole ? 1 : 0;
    }
    assertThat(valid).isBetween(10_000, 20_000);
  }

  private static byte[] edited(byte[] text, Random random) {
    StringBuilder edited = new StringBuilder(new String(text, ISO_8859_1));
    int at = random.nextInt(text.length);
    char other = (char) (ALPHABET[random.nextInt(ALPHABET.length)] & 0xFF);
    switch (random.nextInt(4)) {
      case 0 -> edited.insert(at, other);
      case 1 -> edited.setCharAt(at, other);
      case 2 -> edited.deleteCharAt(at);
      default -> edited.setLength(at);
    }
    return edited.toString().getBytes(ISO_8859_1);
  }

  private static boolean parses(byte[] text) {
    try {
      return JsonSyntax.read(
          text,
          parser -> {
            JsonSyntax.skipValue(parser);
            return true;
          });
    } catch (BadInputException e) {
      return false;
    }
  }
}
