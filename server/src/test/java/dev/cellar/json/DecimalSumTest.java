package dev.cellar.json;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.util.Bytes;
import java.math.BigDecimal;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class DecimalSumTest {
  @Test
  void agreesWithBigDecimalInValueAndScale() {
    RandomJson json = new RandomJson(new Random(3));
    for (int round = 0; round < 200; round++) {
      DecimalSum sum = new DecimalSum();
      BigDecimal expected = BigDecimal.ZERO;
      for (int i = 0; i < round * 3; i++) {
        String term = json.pick(RandomJson.NUMBERS);
        assertThat(sum.add(JsonSlice.of(Bytes.utf8(term)))).isTrue();
        expected = expected.add(new BigDecimal(term));
      }
      assertThat(sum.json().text()).isEqualTo(expected.toPlainString());
    }
  }

  @Test
  void aTermMayHaveAThousandDigitsOnEachSideOfThePoint() {
    DecimalSum sum = new DecimalSum();
    for (String term :
        List.of("1e1000", "1e-1001", "1e2147483647", "1e99999999999", "9".repeat(100_000))) {
      assertThat(sum.add(JsonSlice.of(Bytes.utf8(term)))).isFalse();
    }
    assertThat(sum.add(JsonSlice.of(Bytes.utf8("1e999")))).isTrue();
    assertThat(sum.add(JsonSlice.of(Bytes.utf8("1e-1000")))).isTrue();
    assertThat(sum.json().text()).isEqualTo("1" + "0".repeat(999) + "." + "0".repeat(999) + "1");
  }
}
