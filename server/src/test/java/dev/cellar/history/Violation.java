package dev.cellar.history;

import com.google.errorprone.annotations.FormatMethod;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** A broken promise, under the name of the check that found it. */
public record Violation(Check check, String detail) {
  private static final int SHOWN_PER_CHECK = 3;

  /** A backup that a fault ended holds purging back for two minutes. */
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  public enum Check {
    LINEARIZABLE,
    SERIALIZABLE,
    DURABLE,
    ONCE,
    ATOMIC,
    FEED,
    GROUP,
    STREAM,
    INDEX,
    QUORUM,
    PATCH,
    AS_OF,
    SCAN,
    BODY,
    EXPIRY,
    PURGE,
    ERASURE,
    QUEUE,
    BACKUP,
    REPLICAS,
    RING,
    ERRORS,
    COVERAGE
  }

  @FormatMethod
  public static Violation of(Check check, String format, Object... arguments) {
    return new Violation(check, format.formatted(arguments));
  }

  /** The first few of each check, since one fault tends to show many times. */
  public static List<String> report(String exercise, List<Violation> violations) {
    List<String> lines = new ArrayList<>();
    for (Check check : Check.values()) {
      List<Violation> own = violations.stream().filter(it -> it.check == check).toList();
      for (int i = 0; i < Math.min(own.size(), SHOWN_PER_CHECK); i++) {
        lines.add(
            "%s in %s (%d of %d): %s"
                .formatted(check, exercise, i + 1, own.size(), own.get(i).detail));
      }
    }
    return lines;
  }

  /** For what background work has yet to put right: only what is still wrong in the end counts. */
  public static List<Violation> ifLasting(Supplier<List<Violation>> check) {
    Deadline end = Deadline.inMillis(PATIENCE.toMillis());
    List<Violation> found = check.get();
    while (!found.isEmpty() && !end.passed()) {
      end.pause(1000);
      found = check.get();
    }
    return found;
  }

  /** Repeats a consumer's step until that says that nothing is left. */
  public static List<Violation> unlessCaughtUp(Check check, BooleanSupplier step) {
    for (Deadline end = Deadline.inMillis(PATIENCE.toMillis()); !end.passed(); ) {
      if (step.getAsBoolean()) {
        return List.of();
      }
    }
    return List.of(of(check, "it did not catch up within %s", PATIENCE));
  }

  /** A check that saw next to nothing has shown nothing. */
  public static List<Violation> unlessEnough(String what, long count) {
    return count >= 10 ? List.of() : List.of(of(Check.COVERAGE, "only %d %s", count, what));
  }
}
