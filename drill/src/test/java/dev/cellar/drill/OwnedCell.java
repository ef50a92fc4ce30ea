package dev.cellar.drill;

import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks a cell that has one client, call by call, and keeps no history. Only the client's own
 * writes of unknown outcome can come between its calls.
 */
final class OwnedCell {
  private final Set<String> inDoubt = new HashSet<>();
  private Version last;

  /** How many writes of unknown outcome have not shown as versions. */
  private long unaccounted;

  OwnedCell(String name) {
    last = new Version(name, 0, null);
  }

  void unknown(String value) {
    inDoubt.add(value);
    unaccounted++;
  }

  List<Violation> acknowledged(long version, String value) {
    return advance(new Version(last.cell(), version, value), version - last.number() - 1, true);
  }

  /** An absent cell is version 0 with no value. */
  List<Violation> read(long version, @Nullable String value) {
    Version seen = new Version(last.cell(), version, value);
    return seen.equals(last)
        ? List.of()
        : advance(seen, version - last.number(), version > last.number() && inDoubt.remove(value));
  }

  private List<Violation> advance(Version next, long unexplained, boolean hasWriter) {
    Version before = last;
    boolean sound = hasWriter && unexplained >= 0 && unexplained <= unaccounted;
    last = next;
    if (!sound) {
      Check check = unexplained > 0 ? Check.ONCE : Check.DURABLE;
      return List.of(
          Violation.of(check, "%s follows %s, with %d writes in doubt", next, before, unaccounted));
    }
    unaccounted -= unexplained;
    return List.of();
  }
}
