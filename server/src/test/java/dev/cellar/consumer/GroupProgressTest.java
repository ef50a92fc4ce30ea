package dev.cellar.consumer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rules of a group in one partition, against consumers that do anything at all. */
class GroupProgressTest {
  private static final GroupProgress.Terms TERMS =
      new GroupProgress.Terms(GroupDescriptor.Edition.first(1), false, false, false);

  @ParameterizedTest
  @CsvSource({"1,1", "2,2", "3,4", "9,256", "10,300", "1000000,300"})
  void backOffDoublesFromASecondToFiveMinutes(int failures, long seconds) {
    assertThat(GroupProgress.backOff(failures)).isEqualTo(seconds * 1_000_000);
  }

  @Property(seed = "4", tries = 300)
  void everyChangeEndsOnceAndInItsRowsOrder(
      @ForAll long seed, @ForAll @IntRange(min = 1, max = 3) int maxAttempts) {
    Random random = new Random(seed);
    List<CellVersion> log =
        LongStream.rangeClosed(1, 40).mapToObj(at -> cell(random.nextInt(5), 3 * at)).toList();
    List<CellVersion> open = new ArrayList<>(log);
    GroupProgress progress =
        new GroupProgress(TERMS, DeliveryCursor.after(0), NextDelivery.FIRST, List.of());
    for (int step = 0; !open.isEmpty(); step++) {
      assertThat(step).isLessThan(5000);
      assertThat(progress.hold()).isLessThan(open.getFirst().position());
      if (random.nextInt(4) == 0) {
        progress = freeOne(progress, open, random.nextBoolean());
      }
      progress = stored(serve(progress, log, open, maxAttempts, random));
    }
  }

  @Test
  void aRestoredGroupIsPausedWithNoLeaseAndNoFurtherThanItsCells() {
    Lease lease = new Lease(1, 1, 99, null, 50, 50, 1);
    List<BlockedRow> blocked =
        List.of(
            BlockedRow.parking(cell(1, 10), 1, "early", 0),
            BlockedRow.parking(cell(2, 30), 1, "late", 0));
    Map<String, PartitionNote> notes =
        GroupNotes.edits(
            Map.of(),
            "g",
            new GroupProgress(
                TERMS, DeliveryCursor.after(40), NextDelivery.FIRST.leased(lease, 0), blocked));
    assertThat(GroupNotes.progress(RestoredGroups.notes(notes, _ -> 20), "g", TokenRange.ALL))
        .contains(
            new GroupProgress(
                new GroupProgress.Terms(TERMS.edition(), true, false, false),
                DeliveryCursor.after(20),
                NextDelivery.FIRST,
                blocked.subList(0, 1)));
  }

  @Test
  void theDeadLettersOfAllGroupsFitInOneSplit() {
    Map<String, PartitionNote> notes = new HashMap<>();
    Lease lease = new Lease(1, 1, 0, null, 1, 1, 1);
    int parked = 0;
    for (int group = 0; group < 64; group++) {
      var failure =
          new GroupProgress.Failure(
              "\u20ac".repeat(500), null, 1, GroupNotes.room(notes, "g" + group), 0);
      GroupProgress progress =
          new GroupProgress(TERMS, DeliveryCursor.after(0), NextDelivery.FIRST, List.of());
      for (int row = 1; !progress.next().stalled(); row++) {
        progress = progress.failed(lease, cell(row, row), failure);
      }
      parked += progress.blocked().size();
      notes.putAll(GroupNotes.edits(notes, "g" + group, progress));
    }

    assertThat(parked).isGreaterThan(2000);
    assertThat(2 * notes.values().stream().mapToLong(note -> 128 + note.value().length()).sum())
        .isLessThan(DecisionContext.MAX_BYTES);
  }

  /** Leases a batch and ends it at random. What is done leaves {@code open}. */
  private static GroupProgress serve(
      GroupProgress progress,
      List<CellVersion> log,
      List<CellVersion> open,
      int maxAttempts,
      Random random) {
    Bytes row = progress.catchingUp().map(BlockedRow::row).orElse(null);
    DeliveryCursor lane = progress.lane(row);
    List<CellVersion> batch =
        log.stream()
            .filter(progress.inLane(row).and(cell -> cell.position() > lane.after()))
            .limit(lane.oneAtATime(maxAttempts) ? 1 : 1 + random.nextInt(6))
            .toList();
    if (batch.isEmpty()) {
      return progress.done(row, log.getLast().position());
    }
    for (CellVersion cell : batch) {
      assertThat(open).contains(cell);
      assertThat(batch)
          .as("what is open before it in its row")
          .containsAll(
              open.stream()
                  .filter(it -> it.key().equals(cell.key()) && it.position() <= cell.position())
                  .toList());
    }
    Lease lease =
        new Lease(
            1, 1, 0, row, batch.getFirst().position(), batch.getLast().position(), batch.size());
    GroupProgress leased = progress.with(progress.next().leased(lease, 0));
    int index = random.nextInt(batch.size());
    int luck = random.nextInt(4);
    if (luck == 0) {
      return leased.lapsed(
          lease, 1, batch.getFirst(), maxAttempts, GroupProgress.MAX_BLOCKED_BYTES, 0);
    }
    if (luck == 1) {
      open.removeAll(batch.subList(0, index));
      return leased.failed(
          lease,
          batch.get(index),
          new GroupProgress.Failure("", null, maxAttempts, GroupProgress.MAX_BLOCKED_BYTES, 0));
    }
    open.removeAll(batch);
    return leased.done(row, lease.through());
  }

  private static GroupProgress freeOne(
      GroupProgress progress, List<CellVersion> open, boolean replay) {
    Optional<BlockedRow> dead =
        progress.blocked().stream().filter(it -> it.parked() != null).findFirst();
    dead.ifPresent(
        it -> open.removeIf(cell -> !replay && cell.position() == it.parked().position()));
    return dead.map(it -> progress.freeing(it::equals, replay)).orElse(progress);
  }

  /** Takes it through its encoding, in notes that nothing has cached. */
  private static GroupProgress stored(GroupProgress progress) {
    Map<String, PartitionNote> notes = new HashMap<>(GroupNotes.edits(Map.of(), "g", progress));
    notes.replaceAll((_, note) -> new PartitionNote(note.hold(), note.value()));
    GroupProgress decoded = GroupNotes.progress(notes, "g", TokenRange.ALL).orElseThrow();
    assertThat(decoded).isEqualTo(progress);
    return decoded;
  }

  private static CellVersion cell(int row, long position) {
    Bytes name = Bytes.utf8("r" + row);
    return new CellVersion(new CellKey(name, name, name), position, 1, position, 0, 0, null);
  }
}
