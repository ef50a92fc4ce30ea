package dev.cellar.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoUnit;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplyTimesTest {
  private static final DateTimeFormatter AS_NODES_WRITE =
      new DateTimeFormatterBuilder().appendInstant(6).toFormatter();

  @Test
  void everyMicrosecondIsReadBack() {
    new Random(1)
        .longs(10_000, 0, 1L << 53)
        .mapToObj(micros -> Instant.EPOCH.plus(micros, ChronoUnit.MICROS))
        .forEach(time -> assertThat(read('"' + AS_NODES_WRITE.format(time) + '"')).isEqualTo(time));
  }

  @ParameterizedTest
  @ValueSource(strings = {"null", "7", "\"2030-01-31\"", "\"2030-01-31T12:00:00.00000xZ\""})
  void anythingElseIsRefused(String json) {
    assertThatThrownBy(() -> read(json)).isInstanceOf(UncheckedIOException.class);
  }

  private static Instant read(String json) {
    return ReplyParser.read(json.getBytes(UTF_8), ReplyParser::time);
  }
}
