package dev.cellar.item;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.item.AttributeValue.Bin;
import dev.cellar.item.AttributeValue.Str;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.model.CellKey;
import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ItemFormsTest {
  private final Random random = new Random(18);
  private final RandomValues values = new RandomValues(random);

  @Test
  void everyItemSurvivesBothForms() {
    for (int i = 0; i < 3000; i++) {
      Map<String, AttributeValue> item = values.item(3);
      Bytes stored = JsonText.checkBody(StoredForm.writeItem(item));
      Bytes wire = JsonText.checkBody(WireForm.fromStored(stored));
      assertThat(WireForm.toStored(JsonSlice.of(wire)).text()).isEqualTo(stored.text());
      assertThat(StoredForm.readItem(JsonSlice.of(stored))).isEqualTo(item);
      assertThat(ItemSize.of(stored)).isLessThanOrEqualTo(2 * stored.length());
      item.forEach((name, value) ->
          assertThat(StoredForm.attribute(JsonSlice.of(stored), name)).isEqualTo(value));
    }
  }

  @Test
  void onlyTheOrderOfMembersLeavesAnItemTheSame() {
    Bytes item = json("{'a':[1,2],'b':{'c':3,'d':4}}").bytes();
    assertThat(ItemDigest.same(item, json("{'b':{'d':4,'c':3},'a':[1,2]}").bytes())).isTrue();
    for (String other : List.of("{'a':[2,1],'b':{'c':3,'d':4}}", "{'a':[1,2],'b':{'c':4,'d':3}}")) {
      assertThat(ItemDigest.of(json(other).bytes())).isNotEqualTo(ItemDigest.of(item));
    }
  }

  @Test
  void anItemIsStoredAsPlainJson() {
    assertThat(
            stored(
                "{ '\\u0061' : {'N':'+01.50e1', 'S':null}, 'b':{'B':'AQ=='}, 's':{'NS':['10','9']},"
                    + "'m':{'M':{'$B':{'NULL':true}}}, 'l':{'L':[{'BOOL':false},{'S':''}]}}"))
        .isEqualTo(
            "{'a':15,'b':{'$B':'AQ=='},'s':{'$NS':[9,10]},'m':{'$M':{'$B':null}},'l':[false,'']}");
  }

  @Test
  void textIsStoredTheSameHoweverItWasEscaped() {

    String least = "я😀/\\n\\\\\\u001F\\ud800é\\udc00\\udc00";
    for (String sent :
        List.of(
            least, "\\u044f\\uD83D\\ude00\\/\\u000a\\u005c\\u001f\\uD800\\u00E9\\uDC00\\udc00")) {
      assertThat(stored("{'%1$s':{'L':[{'S':'%1$s'},{'SS':['%1$s']}]}}".formatted(sent)))
          .isEqualTo("{'%1$s':['%1$s',{'$SS':['%1$s']}]}".formatted(least));
    }
    for (int i = 0; i < 3000; i++) {
      AttributeValue text = values.scalar(AttributeType.S);
      String escaped = text.scalarText().chars().mapToObj("\\u%04x"::formatted).collect(joining());
      assertThat(WireForm.valueToStored(json("{'S':'" + escaped + "'}")))
          .isEqualTo(StoredForm.write(text));
    }
  }

  @Test
  void everyTypeHasItsWireForm() {
    String wire =
        "{'e':{'M':{}},'l':{'L':[{'L':[]},{'N':'-1.5'},{'BOOL':true},{'BOOL':false},{'NULL':true}]},"
            + "'b':{'B':'AQ=='},'ss':{'SS':['\\'}',']']},'ns':{'NS':['1','2']},'bs':{'BS':['AQ==']},"
            + "'m':{'M':{'$B':{'M':{'$x':{'S':'}'}}}}},'\\'':{'N':'0'}}";
    assertThat(WireForm.fromStored(WireForm.toStored(json(wire)))).isEqualTo(json(wire).bytes());
  }

  @Test
  void numbersAreReadAsBigDecimalReadsThem() {
    for (int i = 0; i < 20_000; i++) {
      String text =
          Stream.generate(() -> values.pick(List.of("0", "0", "1", "7", ".", "-", "+", "e")))
              .limit(random.nextInt(6))
              .collect(joining());
      String item = "{'n':{'N':'" + text + "'}}";
      String expected;
      try {
        expected = ItemNumbers.checked(new BigDecimal(text)).scalarText();
      } catch (NumberFormatException | DynamoException e) {
        assertThatThrownBy(() -> stored(item), text).isInstanceOf(DynamoException.class);
        continue;
      }
      assertThat(stored(item)).as(text).isEqualTo("{'n':" + expected + "}");
    }
  }

  @Test
  void badValuesAreRefused() {
    Map.of(
            "{}",
            "is empty",
            "{'S':'a','N':'1'}",
            "more than one",
            "{'S':1}",
            "Expected a string",
            "{'B':'a'}",
            "Base64",
            "{'NS':['1','1.0']}",
            "duplicates",
            "{'N':'1e99999999999999999999'}",
            "overflow",
            "{'N':'1e-131'}",
            "underflow",
            "{'N':'" + "1".repeat(39) + "'}",
            "38 significant",
            "{'M':{'a':{'S':''},'\\u0061':{'S':''}}}",
            "Duplicate attribute",
            "{'L':[".repeat(32) + "{'S':''}" + "]}".repeat(32),
            "Nesting")
        .forEach((value, cause) ->
            assertThatThrownBy(() -> stored("{'v':" + value + "}")).hasMessageContaining(cause));
  }

  @Test
  void sizesAreDynamoDbs() {
    Map.of(
            "'é\\n'",
            3,
            "0",
            1,
            "100",
            2,
            "123",
            3,
            "-1.5",
            4,
            "{'$B':'AQI='}",
            2,
            "[null,true]",
            7,
            "{'ab':'c'}",
            7,
            "{'$SS':['a','bc']}",
            3)
        .forEach(
            (value, size) -> assertThat(ItemSize.ofValue(json(value))).as(value).isEqualTo(size));
    String most = "x".repeat(ItemSize.MAX_BYTES - 1);
    assertThat(ItemSize.fits(json("{'a':'" + most + "'}").bytes())).isTrue();
    assertThat(ItemSize.fits(json("{'ab':'" + most + "'}").bytes())).isFalse();
  }

  @Test
  void columnsKeepOrderAndPrefixes() {
    for (int i = 0; i < 20_000; i++) {
      AttributeType type = values.pick(List.of(AttributeType.S, AttributeType.N, AttributeType.B));
      AttributeValue a = values.scalar(type);
      AttributeValue b = values.scalar(type);
      Bytes column = KeyText.column(a);
      assertThat(Integer.signum(column.compareTo(KeyText.column(b))))
          .isEqualTo(Integer.signum(AttributeValue.compare(a, b)));
      assertThat(KeyText.fromColumn(type, column)).isEqualTo(a);
      assertThat(KeyText.fromRow(type, KeyText.row(a))).isEqualTo(a);
      if (type != AttributeType.N) {
        Bytes end = KeyText.columnAfterPrefix(b);
        assertThat(
                column.compareTo(KeyText.column(b)) >= 0
                    && (end == null || column.compareTo(end) < 0))
            .isEqualTo(raw(a).prefix(raw(b).length()).equals(raw(b)));
      }
    }
  }

  @Test
  void theLongestKeysFitACell() {
    Bytes row = KeyText.row(new Str("x" + "😀".repeat(500)));
    CellKey.checkName("row", row);
    assertThat(KeyText.fromRow(AttributeType.S, row)).isNull();
    assertThat(KeyText.row(new Str(row.text()))).isNotEqualTo(row);
    CellKey.checkColumn(KeyText.column(new Bin(Bytes.wrap(new byte[KeyText.MAX_SORT_KEY_BYTES]))));
  }

  private static Bytes raw(AttributeValue value) {
    return value instanceof Bin(var bytes) ? bytes : Bytes.utf8(value.scalarText());
  }

  private static String stored(String wire) {
    return WireForm.toStored(json(wire)).text().replace('"', '\'');
  }

  private static JsonSlice json(String text) {
    return JsonSlice.of(JsonText.checkBody(Bytes.utf8(text.replace('\'', '"'))));
  }
}
