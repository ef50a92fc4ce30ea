package dev.cellar.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShardKeysTest {
  @ParameterizedTest
  @CsvSource({
    "a/b/c, /, a, a/",
    "abc, /, abc, abc",
    "a/b, , a/b, a/b",
    "/a, /, '', /",
    "日é::x, ::, 日é, 日é::",
    "a:, ::, a:, a:"
  })
  void theShardKeyEndsAtTheFirstDelimiter(
      String row, String delimiter, String hashed, String ranged) {
    byte[] key = row.getBytes(UTF_8);
    assertThat(ShardKeys.token(key, delimiter, false))
        .isEqualTo(ShardKeys.hash(hashed.getBytes(UTF_8)));
    assertThat(ShardKeys.token(key, delimiter, true)).isEqualTo(ranged.getBytes(UTF_8));
  }

  @Test
  void theHashIsXxh3WithItsHighByteFirst() {
    assertThat(HexFormat.of().formatHex(ShardKeys.hash(new byte[0]))).isEqualTo("2d06800538d394c2");
  }

  @Test
  void aLongRangeTokenIsCut() {
    assertThat(ShardKeys.token(new byte[513], null, true)).hasSize(512);
  }
}
