package dev.cellar.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;

/** What the only writer of a cell was told, and so what the cell may hold. Values are unique. */
final class Ledger {
  /** One version of the cell. */
  record Entry(long value, long version, long position) {}

  private final String row;
  private final List<Entry> acknowledged = new ArrayList<>();
  private final Set<Long> inDoubt = new HashSet<>();

  Ledger(String row) {
    this.row = row;
  }

  String row() {
    return row;
  }

  void acknowledged(Entry entry) {
    acknowledged.add(entry);
  }

  /** The write may take effect, once, at any time. */
  void inDoubt(long value) {
    inDoubt.add(value);
  }

  /** A strong read gives the last acknowledged write, or a later one that was in doubt. */
  void checkRead(Optional<Entry> seen) {
    Optional<Entry> last = acknowledged.reversed().stream().findFirst();
    boolean landedLate =
        seen.isPresent()
            && inDoubt.contains(seen.get().value())
            && seen.get().version() > last.map(Entry::version).orElse(0L);
    if (!landedLate) {
      assertThat(seen).as("a strong read of %s", row).isEqualTo(last);
    }
  }

  /** Takes the cell's whole history, oldest first. */
  void checkHistory(List<Entry> history) {
    assertThat(history).as("values of %s", row).map(Entry::value).doesNotHaveDuplicates();
    assertThat(history.stream().filter(entry -> !inDoubt.contains(entry.value())).toList())
        .as("acknowledged writes to %s", row)
        .isEqualTo(acknowledged);
    // A leaderless datastore's versions are its positions.
    if (!history.stream().allMatch(entry -> entry.version() == entry.position())) {
      assertThat(history.stream().map(Entry::version).toList())
          .as("versions of %s", row)
          .isEqualTo(LongStream.rangeClosed(1, history.size()).boxed().toList());
    }
    assertThat(history.stream().map(Entry::position).toList())
        .as("positions of %s", row)
        .isSorted()
        .doesNotHaveDuplicates();
  }
}
