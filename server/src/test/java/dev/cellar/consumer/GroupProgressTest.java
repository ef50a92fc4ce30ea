package dev.cellar.consumer;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.format1.Format1;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Single rules of a group in one partition. {@link LeasingModelTest} has them all together. */
class GroupProgressTest {
  private static final GroupProgress.Terms TERMS =
      new GroupProgress.Terms(GroupDescriptor.Edition.first(1), false, false, false, false);

  @ParameterizedTest
  @CsvSource({"1,1", "2,2", "3,4", "9,256", "10,300", "1000000,300"})
  void backOffDoublesFromASecondToFiveMinutes(int failures, long seconds) {
    assertThat(GroupProgress.backOff(failures)).isEqualTo(seconds * 1_000_000);
  }

  @Test
  void aRestoredGroupIsPausedWithNoLeaseAndNoFurtherThanItsCells() {
    GroupProgress progress = GroupProgress.startingAfter(TERMS, 0);
    progress = failing(progress, cell(1, 10), failure(1, GroupProgress.MAX_BLOCKED_BYTES));
    progress = leasing(progress, cell(3, 15));
    progress = failing(progress, cell(2, 30), failure(1, GroupProgress.MAX_BLOCKED_BYTES));
    progress = leasing(progress, cell(4, 50));
    Map<String, PartitionNote> notes = GroupNotes.edits(Map.of(), "g", progress);

    GroupProgress restored =
        GroupNotes.progress(RestoredGroups.notes(notes, _ -> 20), "g", TokenRange.ALL)
            .orElseThrow();
    assertThat(restored.terms().paused()).isTrue();
    assertThat(restored.frontier()).isEqualTo(20);
    assertThat(restored.blocked()).isEqualTo(progress.blocked().subList(0, 1));
    assertThat(restored.lanes().leased()).isEmpty();
    assertThat(restored.lanes().ready().lanes()).extracting(KeyLane::last).containsExactly(15L);
  }

  @Test
  void theNotesOfAllGroupsFitInOneSplit() {
    Map<String, PartitionNote> notes = new HashMap<>();
    int parked = 0;
    for (int group = 0; group < 64; group++) {
      String name = "g" + group;
      var failure = failure(1, GroupNotes.room(notes, name));
      GroupProgress progress = GroupProgress.startingAfter(TERMS, 0);
      for (int row = 1; progress.lanes().resting().isEmpty(); row++) {
        progress = failing(progress, cell(row, row), failure);
      }
      parked += progress.blocked().size();
      List<KeyLane> largest = new ArrayList<>();
      long big = Long.MAX_VALUE / 2;
      for (long room = GroupNotes.laneRoom(notes, name);
          room > KeyLane.BYTES + 8;
          room -= KeyLane.BYTES + 8) {
        var cursor = new DeliveryCursor(big, big, 1_000_000, big);
        largest.add(new KeyLane(Bytes.ofLong(room), big, cursor, big + 1, big, true, null));
      }
      Lanes lanes = new Lanes(new LanePage(null, largest), Map.of(), Map.of());
      notes.putAll(GroupNotes.edits(notes, name, progress.with(lanes)));
    }

    assertThat(parked).isGreaterThan(2000);
    assertThat(notes.values()).allMatch(it -> it.value().length() < PartitionNote.MAX_BYTES - 128);
    assertThat(2 * notes.values().stream().mapToLong(note -> 128 + note.value().length()).sum())
        .isLessThan(DecisionContext.MAX_BYTES);
  }

  @Test
  void aBatchWritesNoMoreBesideThousandsOfRestingKeys() {
    List<KeyLane> resting =
        LongStream.rangeClosed(1, 9000)
            .mapToObj(at ->
                KeyLane.of(new KeyLane.Key(Bytes.ofLong(at), 0), DeliveryCursor.after(at - 1), at)
                    .resting(99, false))
            .toList();
    GroupProgress progress =
        GroupProgress.startingAfter(TERMS, 9000).with(Lanes.NONE.with(resting));
    Map<String, PartitionNote> notes = GroupNotes.edits(Map.of(), "g", progress);

    var edits = GroupNotes.edits(notes, "g", leasing(progress, cell(1, 9001)));
    assertThat(edits.values().stream().mapToInt(it -> it.value().length()).sum()).isLessThan(500);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\"notBefore\":900",
        "\"notBefore\":0,\"lease\":{\"nonce\":3,\"partition\":1,\"deadline\":900,\"row\":\"cg==\",\"first\":5,\"through\":9,\"count\":1}"
      })
  void aRestOrAReplaysLeaseOfTheFirstReleaseLastsAndCountsNoAttempt(String turn)
      throws IOException {
    ObjectNode old =
        (ObjectNode)
            JsonFields.MAPPER.readTree(
                """
                {"main":{"after":9,"blamed":10,"failures":2},"catchingUp":false,
                 "turn":{"servedAt":1,"stalled":false,"settled":[],%s}}\
                """
                    .formatted(turn));
    old.set("terms", Format1.tree(WireCodec.encode(TERMS)));
    Bytes note = Format1.note("group/g", Format1.forDigest(WireCodec.encode(old)));
    Map<String, PartitionNote> notes = Map.of("group/g", new PartitionNote(9, note));

    GroupNotes.Summary summary = GroupNotes.summary(notes, "g").orElseThrow();
    assertThat(summary.open()).isFalse();
    assertThat(summary.due()).isEqualTo(900);
    GroupProgress progress = GroupNotes.progress(notes, "g", TokenRange.ALL).orElseThrow();
    Lease rest = progress.lanes().leases().findAny().orElseThrow();
    assertThat(rest.partition()).as("so its end is no failure").isZero();
    GroupProgress after = progress.released(rest);
    assertThat(after.open()).isTrue();
    assertThat(after.frontier()).isEqualTo(9);
    assertThat(after.main().attempt(10)).isEqualTo(3);
  }

  private static GroupProgress.Failure failure(int maxAttempts, long room) {
    return new GroupProgress.Failure("\u20ac".repeat(500), null, maxAttempts, room, 0);
  }

  private static GroupProgress leasing(GroupProgress progress, CellVersion cell) {
    long at = cell.position();
    return progress.passing(
        new BatchChoice.Pass(at, List.of(cell), List.of(), List.of()),
        new Lease(at, 1, 99, at, at, 1, false, Map.of()));
  }

  private static GroupProgress failing(
      GroupProgress progress, CellVersion cell, GroupProgress.Failure failure) {
    GroupProgress leased = leasing(progress, cell);
    return leased.failed(leased.lease(cell.position()).orElseThrow(), cell, failure);
  }

  private static CellVersion cell(int row, long position) {
    Bytes name = Bytes.utf8("r" + row);
    return new CellVersion(new CellKey(name, name, name), position, 1, position, 0, 0, null);
  }
}
