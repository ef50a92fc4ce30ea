package dev.cellar.json;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.cellar.testkit.Http;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SortKeysTest {
  @Property(seed = "5", tries = 3000)
  void numbersOrderAsBigDecimalsDo(@ForAll long seed) {
    Random random = new Random(seed);
    String left = number(random);
    String right =
        random.nextBoolean() ? number(random) : new BigDecimal(left).setScale(40).toString();
    assertThat(Integer.signum(encode(left).compareTo(encode(right))))
        .as("%s against %s", left, right)
        .isEqualTo(new BigDecimal(left).compareTo(new BigDecimal(right)));
  }

  @Property(seed = "6", tries = 1000)
  void stringsOrderByTheirBytes(@ForAll long seed) {
    Random random = new Random(seed);
    String left = text(random);
    String right = text(random);
    assertThat(Integer.signum(encode(quote(left)).compareTo(encode(quote(right)))))
        .isEqualTo(Integer.signum(Bytes.utf8(left).compareTo(Bytes.utf8(right))));
  }

  @Test
  void valuesOfEveryKindHaveAPlaceAndNoneStartsAnother() {
    String huge = "9".repeat(300);
    List<Bytes> ascending =
        Stream.of(
                "null",
                "false",
                "true",
                "-1e" + huge,
                "-1e999999999",
                "-10",
                "-1.01",
                "-1",
                "-1e-" + huge,
                "0",
                "1e-" + huge,
                "1e-999999999999",
                "0.1",
                "9007199254740992",
                "9007199254740993",
                "1e999999999",
                "1e99999999999999999999",
                "2e99999999999999999999",
                "1e" + huge,
                "\"\"",
                "\"\\u0000\"",
                "\"?\"",
                "\"a\"",
                "\"a\\u0000\"",
                "\"\\ud800\"",
                "\"\\ud801\"",
                "\"\\uffff\"",
                "\"\\ud800\\udc00\"",
                "{}")
            .map(SortKeysTest::encode)
            .toList();
    assertThat(ascending)
        .isSorted()
        .doesNotHaveDuplicates()
        .allMatch(it -> it.compareTo(SortKeys.MISSING) > 0);
    for (int i = 1; i < ascending.size(); i++) {
      assertThat(ascending.get(i)).isGreaterThanOrEqualTo(SortKeys.above(ascending.get(i - 1)));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2                          | 2.0
          2                          | 0.02E+2
          0                          | -0.0e7
          1000e999999999999999997    | 1e1000000000000000000
          0.01e1000000000000000001   | 1e999999999999999999
          100e-1000000000000000001   | 1e-999999999999999999
          1e0000000000000000000002   | 100
          "é"                        | "\\u00e9"
          {"a":1,"b":[2,{"c":null}]} | {"b":[2.0,{"c":null}], "a":1}
          """)
  void spellingsOfOneValueAreEqual(String left, String right) {
    assertThat(encode(left)).isEqualTo(encode(right));
  }

  @Test
  void objectsThatDifferAreUnequal() {
    assertThat(
            Stream.of(
                    "{}",
                    "{\"a\":1,\"b\":2}",
                    "{\"a\":2,\"b\":1}",
                    "{\"a\":[1,2]}",
                    "{\"a\":[2,1]}",
                    "{\"a\":[]}",
                    "{\"a\":{}}")
                .map(SortKeysTest::encode))
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a.b | {"a":{"b":1}}                  | [1]
          a.b | {"a.b":1,"a":{"b":2},"ab":3}   | [2,1]
          a.b | {"a":[{"b":1},7,{"b":[2,[3]]}]} | [1,2,3]
          a.b | {"a":"b","x":{"a":{"b":1}}}    | []
          a   | {"a":1,"a":2}                  | [2]
          a   | {"a":null}                     | [null]
          a   | {"a":[]}                       | []
          a   | "a"                            | []
          """)
  void pathsLeadToValues(String path, String body, String values) {
    List<Bytes> found = new ArrayList<>();
    new FieldExtractor(List.of(FieldPath.verbatim(path)))
        .values(JsonSlice.of(Bytes.utf8(body)))
        .getFirst()
        .forEach(value -> found.add(SortKeys.of(value)));
    assertThat(found)
        .isEqualTo(Http.parse(values).valueStream().map(it -> encode(it.toString())).toList());
  }

  private static Bytes encode(String json) {
    return JsonText.read(Bytes.utf8(json), SortKeys::read);
  }

  private static String number(Random random) {
    return (random.nextBoolean() ? "-" : "")
        + random.nextLong((long) Math.pow(10, random.nextInt(19)))
        + (random.nextBoolean() ? "" : "." + "0".repeat(random.nextInt(3)) + random.nextInt(200))
        + (random.nextBoolean() ? "" : "e" + random.nextInt(-14, 14));
  }

  private static String text(Random random) {
    int[] edges = {0, 1, 'a', 0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff};
    int[] points = random.ints(random.nextInt(4), 0, edges.length).map(i -> edges[i]).toArray();
    return new String(points, 0, points.length);
  }

  private static String quote(String text) {
    return new TextNode(text).toString();
  }
}
