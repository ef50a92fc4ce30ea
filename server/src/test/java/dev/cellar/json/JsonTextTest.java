package dev.cellar.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.JsonSyntax;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTextTest {
  private static final ObjectMapper EXACT =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {"a":1.10,"b":9007199254740993} | {"c":1E+400}           | {"a":1.10,"b":9007199254740993,"c":1E+400}
          {"a":[1, {"b":null}]}           | {"c":[null, -0]}       | {"a":[1, {"b":null}],"c":[null, -0]}
          {"a":"\\u00e9\\/","😀":{"x":1}} | {"😀":{"x":null,"y":2}} | {"a":"\\u00e9\\/","😀":{"y":2}}
          {"a":1,"a":2,"b":3}             | {"a":null}             | {"b":3}
          [1]                             | {"a":{"b":null}}       | {"a":{}}
          {"a":1}                         | 12.50                  | 12.50
          """)
  void patchesKeepTheBytesOfValues(String target, String patch, String result) {
    assertThat(MergePatch.apply(Bytes.utf8(target), Bytes.utf8(patch)).text()).isEqualTo(result);
  }

  @Property(seed = "7", tries = 500)
  void patchingAgreesWithTheDefinitionOnTrees(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    String target = value(random, 3);
    String patch = value(random, 3);
    Bytes patched = MergePatch.apply(Bytes.utf8(target), Bytes.utf8(patch));
    assertThat(EXACT.readTree(JsonText.checkBody(patched).array()))
        .isEqualTo(merged(EXACT.readTree(target), EXACT.readTree(patch)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``       | empty
          {"a":    | end-of-input
          {} {}    | more follows
          {'a':1}  | double-quote
          NaN      | NaN
          [01]     | Leading zeroes
          "a\\x"   | escape
          """)
  void malformedTextsAreRefusedWithTheCause(String text, String cause) {
    assertThatThrownBy(() -> JsonText.checkBody(Bytes.utf8(text)))
        .hasMessageContaining(cause)
        .hasMessageNotContaining("JsonReadFeature")
        .hasMessageNotContaining("Source:");
  }

  @ParameterizedTest
  @ValueSource(strings = {"22c08022", "22eda08022", "22ff22", "7b007d00", "efbbbf7b7d"})
  void onlyPlainUtf8IsABody(String hex) {
    assertThatThrownBy(() -> JsonText.checkBody(Bytes.wrap(HexFormat.of().parseHex(hex))))
        .hasMessageContaining("not JSON");
  }

  @Test
  void utf8IsCheckedToTheLastByteOfALongText() {
    for (int lead = 2040; lead < 2056; lead++) {
      Bytes text = Bytes.utf8("x".repeat(lead) + "😀".repeat(1500));
      assertThat(JsonSyntax.isUtf8(text.array())).isTrue();
      assertThat(JsonSyntax.isUtf8(text.prefix(text.length() - 1).array())).isFalse();
    }
  }

  @Property(seed = "8", tries = 50)
  void bodiesAreSplicedInWhereTheyBelong(@ForAll long seed) {
    Random random = new Random(seed);
    List<String> values = Stream.generate(() -> value(random, 2)).limit(20).toList();
    List<String> expected = new ArrayList<>();
    Bytes written =
        JsonWriter.write(out -> {
          out.json().writeStartArray();
          for (String value : values) {
            String padding = "é".repeat(random.nextInt(3000));
            out.json().writeString(padding);
            out.raw(Bytes.utf8(value));
            expected.add('"' + padding + "\"," + value);
          }
          out.json().writeEndArray();
        });
    assertThat(written.text()).isEqualTo("[" + String.join(",", expected) + "]");
  }

  @Test
  void depthIsLimitedExactly() {
    Bytes deepest = Bytes.utf8("{\"a\":".repeat(256) + "1" + "}".repeat(256));
    assertThat(MergePatch.apply(deepest, JsonText.checkBody(deepest))).isEqualTo(deepest);
    assertThatThrownBy(() -> JsonText.checkBody(Bytes.utf8("[".repeat(257) + "]".repeat(257))))
        .hasMessageContaining("256 levels");
  }

  private static JsonNode merged(JsonNode target, JsonNode patch) {
    if (!patch.isObject()) {
      return patch;
    }
    ObjectNode result =
        target instanceof ObjectNode object
            ? object.deepCopy()
            : JsonNodeFactory.instance.objectNode();
    patch.forEachEntry((name, value) -> {
      if (value.isNull()) {
        result.remove(name);
      } else {
        result.set(name, merged(result.path(name), value));
      }
    });
    return result;
  }

  private static String value(Random random, int depth) {
    List<String> leaves =
        List.of(
            "null",
            "null",
            "true",
            "-0.10",
            "123456789012345678901234567890",
            "\"é\\\"}\"",
            "[]",
            "[null, {\"a\" :null}]");
    String space = List.of("", " ", "\n\t").get(random.nextInt(3));
    if (depth == 0 || random.nextInt(4) == 0) {
      return space + leaves.get(random.nextInt(leaves.size())) + space;
    }
    return Stream.of("a", "b", "", "\\u00fc\\n")
        .filter(_ -> random.nextBoolean())
        .map(name -> space + '"' + name + '"' + space + ':' + value(random, depth - 1))
        .collect(Collectors.joining(",", "{", "}"));
  }
}
