package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.client.Cell;
import dev.cellar.client.Change;
import dev.cellar.client.Json;
import dev.cellar.drill.Lifetimes.Reading;
import dev.cellar.drill.Lifetimes.Write;
import dev.cellar.history.Acknowledgements;
import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** The checks that belong to one workload each pass a sound history, and fail unsound ones. */
class WorkloadChecksTest {
  private static final long SECOND = 1_000_000;
  private static final Version A = new Version("r/c", 1, "1");
  private static final Version B = new Version("r/c", 2, "2");
  private static final Version C = new Version("r/c", 3, "3");
  private static final Version DELETE = new Version("r/c", 3, null);

  @Test
  void onlyOutcomeUnknownMayHideAStoredWrite() {
    Function<String, List<Violation>> storedAfter =
        code ->
            Acknowledgements.check(
                List.of(put("1", 0, 1, PlainWriters.ending(503, code).orElseThrow(), 0)),
                List.of(A));

    assertThat(storedAfter.apply("outcome-unknown")).isEmpty();
    fails(storedAfter.apply("unavailable"), Check.ONCE);
    fails(storedAfter.apply("overloaded"), Check.ONCE);
    assertThat(PlainWriters.ending(500, "internal")).isEmpty();
  }

  @Test
  void aPatchChangesItsOwnFieldAndNoOther() {
    Version first = patched(1, 2, "{\"f2\":2}");

    assertThat(Patches.checkMerges(List.of(first, patched(2, 4, "{\"f4\":4,\"f2\":2}")))).isEmpty();
    assertThat(Patches.checkMerges(List.of(first, patched(2, 9, "{}")))).isEmpty();
    fails(Patches.checkMerges(List.of(first, patched(2, 4, "{\"f4\":4}"))), Check.PATCH);
    fails(Patches.checkMerges(List.of(first, patched(2, 9, "{\"f2\":2}"))), Check.PATCH);
  }

  @Test
  void aCounterIsTheSumOfItsIncrements() {
    Version first = new Version("r/c", 1, "{\"total\":2,\"serial\":2}");
    Function<Integer, List<Violation>> withTotal =
        total ->
            Counters.checkSums(
                List.of(first, new Version("r/c", 2, "{\"total\":" + total + ",\"serial\":5}")));

    assertThat(withTotal.apply(7)).isEmpty();
    fails(withTotal.apply(5), Check.PATCH);
    fails(withTotal.apply(12), Check.PATCH);
  }

  @Test
  void anAsOfReadSeesTheVersionOfItsTime() {
    List<Cell> stored = List.of(cell(A, 10), cell(B, 20), cell(DELETE, 30));

    assertThat(
            PastReads.checkReads(
                List.of(asOf(9), asOf(10, A), asOf(19, A), asOf(20, B), asOf(30)), stored))
        .isEmpty();
    for (PastReads.Read wrong : List.of(asOf(9, A), asOf(10), asOf(19, B), asOf(30, B))) {
      fails(PastReads.checkReads(List.of(wrong), stored), Check.AS_OF);
    }
  }

  @Test
  void aScanGivesEachRowOnceAndARangeInOrder() {
    assertThat(Placements.checkScan(List.of("a", "b"), List.of("a"), true)).isEmpty();
    assertThat(Placements.checkScan(List.of("b", "a"), List.of("a"), false)).isEmpty();
    fails(Placements.checkScan(List.of("b", "a"), List.of(), true), Check.SCAN);
    fails(Placements.checkScan(List.of("a", "a"), List.of(), false), Check.SCAN);
    fails(Placements.checkScan(List.of("b"), List.of("a"), false), Check.SCAN);
  }

  @Test
  void aLargeBodyComesBackWhole() {
    String body = LargeBodies.body(7).text();

    assertThat(LargeBodies.checkBody(Json.parse(body))).isEmpty();
    fails(LargeBodies.checkBody(Json.parse(body.replaceFirst(",\\d+]", "]"))), Check.BODY);
    fails(LargeBodies.checkBody(Json.parse(body.replaceFirst(",3", ",4"))), Check.BODY);
  }

  @Test
  void aVersionExpiresAloneAndUncoversNothing() {
    List<Write> writes =
        List.of(new Write(1, 0, false, Duration.ofHours(1)), new Write(2, SECOND, false, null));

    assertThat(Lifetimes.check(writes, at(2, List.of(2L), 2L, 1L))).isEmpty();
    assertThat(Lifetimes.check(writes, at(3, List.of(2L), 1L))).isEmpty();
    assertThat(Lifetimes.check(writes, at(4, List.of(), 1L))).isEmpty();
    fails(Lifetimes.check(writes, at(2, List.of(), 1L)), Check.EXPIRY);
    fails(Lifetimes.check(writes, at(4, List.of(2L), 1L)), Check.EXPIRY);
    fails(Lifetimes.check(writes, at(4, List.of(1L), 1L)), Check.EXPIRY);
    fails(Lifetimes.check(writes, at(4, List.of())), Check.EXPIRY);
  }

  @Test
  void aPatchKeepsALifetimeThatItsCellWasGiven() {
    Write patch = new Write(2, SECOND / 2, true, null);
    List<Write> lasting = List.of(new Write(1, 0, false, Duration.ofHours(1)), patch);
    List<Write> brief = List.of(new Write(1, 0, false, Duration.ofSeconds(1)), patch);

    assertThat(Lifetimes.check(lasting, at(9, List.of(2L), 2L, 1L))).isEmpty();
    assertThat(Lifetimes.check(brief, at(2, List.of()))).isEmpty();
    fails(Lifetimes.check(lasting, at(9, List.of(), 1L)), Check.EXPIRY);
    fails(Lifetimes.check(brief, at(2, List.of(2L), 2L)), Check.EXPIRY);
  }

  @Test
  void purgingLeavesJustTheLatestVersions() {
    List<Version> all = List.of(A, B, C);

    assertThat(Purges.checkKept(all, List.of(C, B))).isEmpty();
    fails(Purges.checkKept(all, all), Check.PURGE);
    fails(Purges.checkKept(all, List.of(C)), Check.PURGE);
    fails(Purges.checkKept(all, List.of(A, C)), Check.PURGE);
  }

  @Test
  void anErasureIsCompleteAndHeardOfAndCostsOtherRowsNothing() {
    Set<String> erased = Set.of(A.cell());
    Version other = new Version("other/c", 1, "9");

    assertThat(Erasures.checkGone("a read", erased, List.of(DELETE, other))).isEmpty();
    assertThat(Erasures.checkHeard(erased, List.of(other), List.of(A, DELETE, other))).isEmpty();
    assertThat(Erasures.checkFirst(A)).isEmpty();
    fails(Erasures.checkGone("a read", erased, List.of(A)), Check.ERASURE);
    fails(Erasures.checkHeard(erased, List.of(other), List.of(A, other)), Check.ERASURE);
    fails(Erasures.checkHeard(erased, List.of(other), List.of(DELETE)), Check.ERASURE);
    fails(Erasures.checkFirst(C), Check.ERASURE);
  }

  @Test
  void messagesMayComeAgainButNotSwapVanishOrDouble() {
    List<ClientCall> sends =
        List.of(
            put("1", 0, 1, Ending.OK, 0),
            put("2", 2, 3, Ending.OK, 0),
            put("3", 4, 5, Ending.FAILED, 0));
    Change one = message("x", "1");
    Change two = message("y", "2");

    assertThat(Messages.checkArrivals(sends, List.of(one, two, one))).isEmpty();
    fails(Messages.checkArrivals(sends, List.of(two, one)), Check.QUEUE);
    fails(Messages.checkArrivals(sends, List.of(one)), Check.QUEUE);
    fails(Messages.checkArrivals(sends, List.of(one, two, message("z", "2"))), Check.QUEUE);
    fails(Messages.checkArrivals(sends, List.of(one, two, message("z", "3"))), Check.QUEUE);
  }

  @Test
  void aRestoreIsWhatWasStoredAtItsTime() {
    Backups.Run run = new Backups.Run(5, Instant.ofEpochSecond(2));
    Cell early = cell(A, SECOND);
    Cell late = cell(B, 3 * SECOND);
    List<Cell> stored = List.of(early, late);
    List<ClientCall> before = List.of(put("2", 0, 1, Ending.OK, 2));

    assertThat(Backups.checkRestore(run, List.of(), stored, List.of(early))).isEmpty();
    fails(Backups.checkRestore(run, List.of(), stored, List.of()), Check.BACKUP);
    fails(Backups.checkRestore(run, List.of(), stored, stored), Check.BACKUP);
    fails(Backups.checkRestore(run, List.of(), stored, List.of(early, cell(C, 1))), Check.BACKUP);
    fails(Backups.checkRestore(run, before, stored, List.of(early)), Check.BACKUP);
  }

  @Test
  void anOwnedCellChangesOnlyByItsOwnersWrites() {
    Supplier<OwnedCell> inDoubt =
        () -> {
          OwnedCell cell = new OwnedCell("c");
          assertThat(cell.read(0, null)).isEmpty();
          assertThat(cell.acknowledged(1, "a")).isEmpty();
          cell.unknown("b");
          return cell;
        };

    assertThat(inDoubt.get().read(1, "a")).isEmpty();
    assertThat(inDoubt.get().read(2, "b")).isEmpty();
    assertThat(inDoubt.get().acknowledged(2, "c")).isEmpty();
    assertThat(inDoubt.get().acknowledged(3, "c")).isEmpty();
    fails(inDoubt.get().read(0, null), Check.DURABLE);
    fails(inDoubt.get().acknowledged(1, "c"), Check.DURABLE);
    fails(inDoubt.get().read(2, "refused"), Check.ONCE);
    fails(inDoubt.get().acknowledged(4, "c"), Check.ONCE);
  }

  private static void fails(List<Violation> found, Check check) {
    assertThat(found).extracting(Violation::check).containsExactly(check);
  }

  private static ClientCall put(String value, long start, long end, Ending ending, long version) {
    return new ClientCall("r/c", ClientCall.Kind.PUT, value, 0, start, end, ending, version);
  }

  private static Version patched(long number, long serial, String fields) {
    return new Version("r/c", number, "{\"serial\":%d,\"fields\":%s}".formatted(serial, fields));
  }

  private static Cell cell(Version version, long position) {
    boolean deleted = version.value() == null;
    Json body = deleted ? Json.NULL : Json.parse(version.value());
    return new Cell("r", "c", version.number(), position, body, deleted, null);
  }

  private static PastReads.Read asOf(long position, Version... seen) {
    return new PastReads.Read("r", position, List.of(seen));
  }

  private static Reading at(long seconds, List<Long> latest, Long... history) {
    return new Reading(seconds * SECOND, seconds * SECOND, latest, List.of(history));
  }

  private static Change message(String id, String body) {
    return new Change(
        id,
        Change.Op.INSERT,
        "r/c",
        "",
        0,
        0,
        Instant.EPOCH,
        Json.parse(body),
        false,
        null,
        false,
        null,
        1,
        null);
  }
}
