package dev.cellar.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TimeMappingTest {
  private static final Instant TIME = Instant.parse("2026-03-23T20:21:09Z");

  record Times(
      Instant instant,
      LocalDate date,
      LocalTime time,
      LocalDateTime local,
      OffsetDateTime offset,
      ZonedDateTime zoned,
      Duration duration) {}

  @Test
  void timesComeBackAsTheyWere() {
    ZonedDateTime zoned = TIME.plusNanos(1).atZone(ZoneId.of("Asia/Kolkata"));
    Times times =
        new Times(
            zoned.toInstant(),
            zoned.toLocalDate(),
            zoned.toLocalTime(),
            zoned.toLocalDateTime(),
            zoned.toOffsetDateTime(),
            zoned,
            Duration.ofMillis(1500));

    assertThat(Json.from(times).as(Times.class)).isEqualTo(times);
    assertThat(Json.from("2026-03-23T21:21:09+01:00").as(Instant.class)).isEqualTo(TIME);
    assertThatThrownBy(() -> Json.from("soon").as(Instant.class))
        .isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void instantsSortAsTextInBodiesAndInQueries() {
    assertThat(
            Stream.of(0, 1, 500_000_000, 1_000_000_000)
                .map(it -> Json.from(TIME.plusNanos(it)).text())
                .toList())
        .isSorted();
    assertThat(Query.ANY.gte("at", TIME).toJson(null).tree().at("/where/at/gte").asText())
        .isEqualTo("2026-03-23T20:21:09.000000000Z");
  }
}
