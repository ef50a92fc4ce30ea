package dev.cellar.drill;

import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Works out when each version of a cell expires, and checks a reading of it. All times are
 * positions, since expiry goes by the shard's clock and the drill sets wall clocks wrong.
 */
final class Lifetimes {
  /** The datastore's {@code ttl}. */
  static final Duration DEFAULT = Duration.ofSeconds(2);

  /** A lifetime counts from its batch's clock, which is a little before the write's position. */
  private static final long MARGIN = 10_000;

  /** An acknowledged put or patch, and the lifetime that it asked for. */
  record Write(long version, long position, boolean patch, @Nullable Duration ttl) {}

  /** The versions that a get and a history gave, between two times. */
  record Reading(long from, long to, List<Long> latest, List<Long> history) {}

  private Lifetimes() {}

  /** The writes are all that the cell has had, in order. */
  static List<Violation> check(List<Write> writes, Reading reading) {
    List<Violation> found = new ArrayList<>();
    long expires = 0;
    boolean own = false;
    for (Write write : writes) {
      boolean inherits = write.patch && write.ttl == null && own;
      if (inherits && Math.abs(expires - write.position) <= MARGIN) {
        return found; // There is no telling whether it met a live cell.
      }
      if (!inherits || expires < write.position) {
        own = write.ttl != null;
        expires = write.position + (own ? write.ttl : DEFAULT).toNanos() / 1000;
      }
      boolean live = reading.to < expires - MARGIN;
      boolean settled = live || reading.from > expires + MARGIN;
      boolean last = write.equals(writes.getLast());
      boolean inHistory = reading.history.contains(write.version);
      boolean latest = reading.latest.contains(write.version);
      if ((latest && !last) || (settled && (inHistory != live || (last && latest != live)))) {
        found.add(
            Violation.of(
                Check.EXPIRY,
                "version %d expires at %d, but got %s after %s",
                write.version,
                expires,
                reading,
                writes));
      }
    }
    return found;
  }
}
