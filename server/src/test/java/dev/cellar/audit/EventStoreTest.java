package dev.cellar.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EventStoreTest {
  private static final EventFilter ALL =
      new EventFilter(
          new AuditEvent.Place(Long.MAX_VALUE, 0),
          0,
          List.of(),
          List.of(),
          null,
          null,
          0,
          List.of(),
          100);

  @TempDir Path folder;

  @Test
  void aResultIsNeverUndoneAndReachesOtherCopies() {
    AuditEvent done = event(5, 1).ended(AuditEvent.Result.DONE);
    try (EventStore one = store("one");
        EventStore two = store("two")) {
      one.add(List.of(event(5, 1), event(5, 2)));
      long taken = two.take(one.after(0, 10));
      one.add(List.of(done, event(5, 1)));
      taken = two.take(one.after(taken, 10));
      assertThat(two.find(ALL)).containsExactly(event(5, 2), done).isEqualTo(one.find(ALL));

      one.take(two.after(0, 10));
      assertThat(one.after(taken, 10).events()).as("echoes").isEmpty();
    }
    try (EventStore reopened = store("two")) {
      assertThat(reopened.find(ALL)).containsExactly(event(5, 2), done);
    }
  }

  @Test
  void aCopyThatLostItsFileAsksForEverything() {
    try (EventStore one = store("one");
        EventStore empty = store("empty")) {
      one.add(List.of(event(1, 1), event(2, 1)));
      assertThat(empty.take(one.after(1, 10))).isZero();
    }
  }

  @Test
  void purgingTakesOnlyOldEventsAndALimitedNumber() {
    try (EventStore store = store("one")) {
      store.add(List.of(event(1, 1), event(2, 1), event(3, 1)));
      assertThat(List.of(store.purge(3, 1), store.purge(3, 9), store.purge(3, 9)))
          .containsExactly(1, 1, 0);
      assertThat(store.find(ALL)).containsExactly(event(3, 1));
    }
  }

  private EventStore store(String name) {
    return new EventStore(folder.resolve(name));
  }

  private static AuditEvent event(long time, long tiebreak) {
    return new AuditEvent(
        new AuditEvent.Place(time, tiebreak),
        "drop",
        "queues/q",
        "drop queue q",
        "ops",
        "::1",
        "n1",
        0,
        7,
        AuditEvent.Result.UNKNOWN);
  }
}
