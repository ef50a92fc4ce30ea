package dev.cellar.history;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One read or write of one cell, as its client saw it. Times are nanoseconds on one clock.
 *
 * @param value what was written or read; null for a delete or an absent cell. No two puts write the
 *     same value.
 * @param expected the version that a compare-and-set asks for, 0 meaning none. Its client saw that
 *     version before the call began.
 * @param version what the answer named; 0 if it named none
 */
public record ClientCall(
    String cell,
    Kind kind,
    @Nullable String value,
    long expected,
    long start,
    long end,
    Ending ending,
    long version) {
  public enum Kind {
    GET,
    PUT,
    COMPARE_AND_SET,
    DELETE
  }

  public enum Ending {
    OK,
    /** The condition did not hold. */
    REFUSED,
    /** Any other error that says that nothing was written. */
    FAILED,
    UNKNOWN
  }

  public static Map<String, List<ClientCall>> byCell(List<ClientCall> calls) {
    return calls.stream()
        .collect(Collectors.groupingBy(ClientCall::cell, TreeMap::new, Collectors.toList()));
  }

  public boolean writes() {
    return kind != Kind.GET;
  }

  public boolean acknowledged() {
    return writes() && ending == Ending.OK;
  }

  public boolean mayHaveWritten() {
    return acknowledged() || ending == Ending.UNKNOWN;
  }

  @Override
  public String toString() {
    return "%s %s %s%s [%.4f, %.4f] %s v%d"
        .formatted(
            kind,
            cell,
            value,
            kind == Kind.COMPARE_AND_SET ? " on v" + expected : "",
            start / 1e9,
            end / 1e9,
            ending,
            version);
  }
}
