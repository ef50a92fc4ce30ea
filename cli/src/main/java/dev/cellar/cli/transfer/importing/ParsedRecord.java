package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.transfer.ExportMark;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.WriteOptions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What one record of a file turned out to be. */
sealed interface ParsedRecord {
  String DEFAULT_COLUMN = "BASE";

  /** The line that the record starts on. */
  long line();

  /**
   * What a line of an export says of the cell that it was taken from.
   *
   * @param version 0 if the line has none
   */
  record Origin(long version, @Nullable Instant expires, @Nullable ExportMark mark) {
    static final Origin NONE = new Origin(0, null, null);
  }

  /** A cell that Cellar can store. */
  record Good(long line, String row, String column, Json body, Origin origin)
      implements ParsedRecord {
    private static final Duration MAX_TTL = Duration.ofDays(36_500);

    Good(long line, String row, String column, Json body) {
      this(line, row, column, body, Origin.NONE);
    }

    boolean expiredAt(Instant now) {
      return origin.expires() != null && !origin.expires().isAfter(now);
    }

    /** The put gives the cell what is left of its lifetime. */
    Operation put(WriteOptions options, Instant now) {
      Instant expires = origin.expires();
      return Operation.put(
          row,
          column,
          body,
          expires == null
              ? options
              : options.ttl(
                  Duration.ofMillis(
                      Math.clamp(
                          Duration.between(now, expires).toMillis(), 1, MAX_TTL.toMillis()))));
    }

    Operation get() {
      return Operation.get(row, column);
    }

    /** An outcome that the user need not be told. */
    Verdict verdict(ImportOutcome outcome) {
      return new Verdict(line, outcome, null);
    }

    Verdict verdict(ImportOutcome outcome, String message) {
      return new Verdict(line, outcome, "the key " + CellOutput.quote(row) + " " + message);
    }
  }

  /** A record that is left out. */
  record Bad(long line, String reason, ImportOutcome outcome) implements ParsedRecord {
    Bad(long line, String reason) {
      this(line, reason, ImportOutcome.BAD);
    }
  }

  /** The column that {@code --column} names, once it is known to be valid. */
  static String column(@Nullable String named) {
    return Operation.get("any", Objects.requireNonNullElse(named, DEFAULT_COLUMN)).column();
  }

  static ParsedRecord of(long line, String row, String column, String body) {
    return of(line, row, column, body, Origin.NONE);
  }

  static ParsedRecord of(long line, String row, String column, String body, Origin origin) {
    try {
      Operation checked = Operation.get(row, column);
      return new Good(line, checked.row(), checked.column(), Json.parse(body), origin);
    } catch (InvalidRequestException e) {
      return new Bad(line, String.valueOf(e.getMessage()));
    }
  }

  /** Joins key fields so that different lists of one length never give the same row key. */
  static String rowKey(List<String> parts) {
    return parts.size() == 1
        ? parts.getFirst()
        : parts.stream()
            .map(part -> part.replace("\\", "\\\\").replace("|", "\\|"))
            .collect(Collectors.joining("|"));
  }
}
