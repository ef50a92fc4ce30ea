package dev.cellar.cli;

import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The option that reads the past. */
public final class AsOfOption {
  /** Reads RFC 3339, which must name its offset from UTC. */
  public static final class TimeConverter implements ITypeConverter<Instant> {
    @Override
    public Instant convert(String text) {
      try {
        return OffsetDateTime.parse(text.strip().replace(' ', 'T')).toInstant();
      } catch (DateTimeParseException e) {
        throw new TypeConversionException(
            "'" + text + "' is not a time with a zone, such as 2026-03-23T20:21:09Z");
      }
    }
  }

  @Option(
      names = "--as-of",
      paramLabel = "TIME",
      converter = TimeConverter.class,
      description = "Read what was the latest at this time, such as 2026-03-23T20:21:09Z.")
  public @Nullable Instant time;
}
