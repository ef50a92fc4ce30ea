package dev.cellar.client.internal;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.deser.std.FromStringDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
import java.util.function.Function;

/**
 * Maps {@code java.time} values to ISO 8601 strings. Instants and local times always get nine
 * digits of fraction, since an index compares strings: Jackson's own module varies the width, so
 * that 20:21:09Z would sort after 20:21:09.5Z.
 */
public final class TimeMapping {
  private static final DateTimeFormatter INSTANT =
      new DateTimeFormatterBuilder().appendInstant(9).toFormatter(Locale.ROOT);
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSSSSS", Locale.ROOT);

  private TimeMapping() {}

  public static SimpleModule module() {
    SimpleModule module = new SimpleModule("cellar-time");
    add(module, Instant.class, INSTANT::format, Instant::parse);
    add(module, LocalDate.class, LocalDate::toString, LocalDate::parse);
    add(module, LocalTime.class, TIME::format, LocalTime::parse);
    add(
        module,
        LocalDateTime.class,
        it -> it.toLocalDate() + "T" + TIME.format(it),
        LocalDateTime::parse);
    add(
        module,
        OffsetDateTime.class,
        DateTimeFormatter.ISO_OFFSET_DATE_TIME::format,
        OffsetDateTime::parse);
    add(
        module,
        ZonedDateTime.class,
        DateTimeFormatter.ISO_ZONED_DATE_TIME::format,
        ZonedDateTime::parse);
    add(module, Duration.class, Duration::toString, Duration::parse);
    return module;
  }

  private static <T> void add(
      SimpleModule module, Class<T> type, Function<T, String> format, Function<String, T> parse) {
    module.addSerializer(
        type,
        new JsonSerializer<T>() {
          @Override
          public void serialize(T value, JsonGenerator out, SerializerProvider provider)
              throws IOException {
            out.writeString(format.apply(value));
          }
        });
    module.addDeserializer(
        type,
        new FromStringDeserializer<T>(type) {
          @Override
          protected T _deserialize(String text, DeserializationContext context) throws IOException {
            try {
              return parse.apply(text);
            } catch (DateTimeException e) {
              throw context.weirdStringException(text, type, e.getMessage());
            }
          }
        });
  }
}
