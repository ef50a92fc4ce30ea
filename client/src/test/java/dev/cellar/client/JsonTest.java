package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.ReplyReaders;
import dev.cellar.client.internal.engine.OperationRequest;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
  record Trip(long id, BigDecimal fare, BigInteger serial) {}

  private static final String TRIP =
      "{\"id\":9007199254740993,\"fare\":1.10,\"serial\":123456789012345678901234567890}";

  @Test
  void numbersKeepTheirDigitsThroughEveryMapping() {
    Json json = Json.parse(TRIP);
    assertThat(Json.from(json.as(Trip.class))).isEqualTo(json);
    assertThat(Json.from(json.as(Map.class))).isEqualTo(json);
    assertThat(Json.from(json.tree())).isEqualTo(json);
    assertThat(Json.from(Json.parse("9".repeat(5000)).tree()).size()).isEqualTo(5000);
  }

  @Test
  void aBodyInsideAMappedValueStaysJson() {
    assertThat(Json.from(Map.of("body", Json.parse(TRIP))).text())
        .isEqualTo("{\"body\":" + TRIP + "}");
  }

  @ParameterizedTest
  @ValueSource(strings = {"1.5", "99999999999999999999"})
  void aNumberThatDoesNotFitItsTypeIsAnError(String number) {
    assertThatIllegalArgumentException().isThrownBy(() -> Json.parse(number).as(long.class));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "", " ", "1 2", "1,\"row\":\"other\"", "{}}", "{},{\"op\":\"delete\"}", "[1", "\"a", "nul",
        "{\"a\":1,}", "01", "NaN", "\"\n\"", "\"\\x\"", "\uFEFF1", "\"\uD83D\"", "1}", "\"a\"\"b\""
      })
  void whatCouldSpillIntoANeighbourIsRefused(String text) {
    assertThatThrownBy(() -> Json.parse(text)).isInstanceOf(InvalidRequestException.class);
  }

  @Test
  void bytesMustBeUtf8() {
    byte[] overlong = {'"', (byte) 0xC0, (byte) 0x80, '"'};
    assertThatThrownBy(() -> Json.parse(overlong)).hasMessageContaining("not UTF-8");
    assertThatThrownBy(() -> Json.parse("[1]".getBytes(UTF_16LE))).hasMessageContaining("not JSON");
  }

  @Test
  void halfASurrogatePairInANameSpoilsNoPage() {
    String body = "{\"\\ud800\" :\"\\udc00\",\"\\\"\\ud83d\\ude00\\udc00\":1}";
    assertThat(Json.parse(body).text()).isEqualTo(body);
    byte[] page =
        ("{\"cells\":[{\"row\":\"\\ud83d\\ude00\",\"body\":" + body + "}]}").getBytes(UTF_8);
    Cell cell = ReplyParser.read(page, ReplyReaders::cells).items().get(0);
    assertThat(cell.body().text()).isEqualTo(body);
    assertThat(cell.row()).isEqualTo("\ud83d\ude00");
  }

  @Test
  void theLimitsAreExact() {
    assertThat(Json.parse("[".repeat(256) + "]".repeat(256)).size()).isEqualTo(512);
    assertThatThrownBy(() -> Json.parse("[".repeat(257) + "]".repeat(257)))
        .hasMessageContaining("256 levels");
    String largest = '"' + "x".repeat(Json.MAX_BYTES - 2) + '"';
    assertThat(Json.parse(largest).size()).isEqualTo(Json.MAX_BYTES);
    assertThatThrownBy(() -> Json.parse(largest + " ")).hasMessageContaining("16 MiB");
  }

  @Property(seed = "1", tries = 300)
  void bodiesAreCutOutOfAPageByteForByte(@ForAll("bodyLists") List<String> bodies) {
    String page =
        bodies.stream()
            .map(body ->
                "{\"row\":\"\u00e9\",\"body\":"
                    + body
                    + (body.length() % 2 == 0 ? "}" : ",\"x\":1}"))
            .collect(Collectors.joining(",", "{\"cells\":[", "]}"));
    Page<Cell> read = ReplyParser.read(page.getBytes(UTF_8), ReplyReaders::cells);
    assertThat(read.items()).extracting(cell -> cell.body().text()).isEqualTo(bodies);
  }

  @Property(seed = "2", tries = 300)
  void anyKeySurvivesInABatch(@ForAll("keys") String row, @ForAll("bodies") String body) {
    OperationRequest put =
        Operation.put(row, row, Json.parse(body)).request.with(WriteOptions.NONE, "id");
    Json request = OperationRequest.batch("d", List.of(put, put), false, Consistency.STRONG).body();
    assertThat(request.size()).isLessThanOrEqualTo(2 * put.maxBytes());
    assertThat(request.tree().get("operations"))
        .hasSize(2)
        .allMatch(operation -> operation.get("row").asText().equals(row))
        .allMatch(operation -> operation.get("body").equals(Json.parse(body).tree()));
  }

  @Provide
  Arbitrary<String> keys() {
    return Arbitraries.strings().ofMinLength(1).ofMaxLength(200);
  }

  @Provide
  Arbitrary<List<String>> bodyLists() {
    return bodies().list().ofMaxSize(5);
  }

  @Provide
  Arbitrary<String> bodies() {
    Arbitrary<String> scalars =
        Arbitraries.oneOf(
            Arbitraries.of("null", "true", "false", "0", "-0", "1.10", "1E+2", "\"\\\"}\\\\\""),
            Arbitraries.strings().ofMaxLength(8).map(text -> Json.from(text).text()));
    return Arbitraries.recursive(
        () -> padded(scalars),
        inner ->
            padded(
                Arbitraries.oneOf(
                    inner.list().ofMaxSize(3).map(items -> "[" + String.join(",", items) + "]"),
                    inner.map(value -> "{\"body\":" + value + "}"))),
        0,
        3);
  }

  private static Arbitrary<String> padded(Arbitrary<String> values) {
    Arbitrary<String> space = Arbitraries.of("", "", " ", "\r\n\t");
    return Combinators.combine(space, values, space).as((a, value, b) -> a + value + b);
  }
}
