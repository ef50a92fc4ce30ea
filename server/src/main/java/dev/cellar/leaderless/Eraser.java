package dev.cellar.leaderless;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Lifetime;
import dev.cellar.leaderless.Layout.Home;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Coordinates an erasure. It finds the row's highest stamp, writes a marker above that, and has
 * every node that answers clear the row. A replica that does not gets the marker like any write.
 */
record Eraser(Writes writes) {
  /** Returns how many versions the fullest replica had. */
  long erase(long datastore, CellKey key, int w) {
    List<Calls.RowState> found =
        writes.layouts().onLatest(datastore, layout -> survey(layout, key, w));
    long above = found.stream().mapToLong(Calls.RowState::highest).max().orElseThrow();
    RingClock clock = writes.clock();
    Cell marker =
        Entry.version(
            key,
            writes.layouts().get(datastore).homeOf(key).partition(),
            // Markers with one stamp are the same, so it needs no node's digits.
            clock.stamp(key, clock.time(), above, RingClock.NODES - 1),
            Lifetime.ENDLESS,
            null);

    try {
      writes.storeOrThrow(datastore, List.of(new Entry(marker, null)), w);
      writes.layouts().onLatest(datastore, layout -> clear(layout, marker, w));
    } catch (CellarException e) {
      throw new CellarException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the row may be partly erased, so erase it again: " + e.getMessage());
    }
    // A replica that has missed an earlier erasure would count what that one took.
    return found.stream()
        .max(
            Comparator.comparingLong(Calls.RowState::erasedThrough)
                .thenComparingLong(Calls.RowState::versions))
        .orElseThrow()
        .versions();
  }

  private List<Calls.RowState> survey(Layout layout, CellKey key, int w) {
    Peers peers = writes.peers();
    Home home = layout.homeOf(key);
    Poll<Calls.RowState> poll =
        new Poll<>(
            peers, member -> peers.call(member, new Calls.RingRow(peers.header(layout), key)));
    Map<Member, Calls.RowState> answers = poll.gatherAll(home.all());
    Predicate<Member> whole = Readings.whole(answers, home.partition());
    if (!Poll.reached(home, w, whole, answers::containsKey)) {
      writes.layouts().require(layout.id(), layout.version());
      throw poll.shortfall(home, "w", w, "answered", whole, answers::containsKey).exception();
    }
    return List.copyOf(answers.values());
  }

  /** Every node is told, as any may have a hint, or a copy that it has yet to hand on. */
  private boolean clear(Layout layout, Cell marker, int w) {
    Peers peers = writes.peers();
    Home home = layout.home(marker.partition());
    Poll<Boolean> poll =
        new Poll<>(
            peers, member -> peers.call(member, new Calls.RingErase(peers.header(layout), marker)));
    Predicate<Member> done = poll.gatherAll(layout.ring().members())::containsKey;
    writes.layouts().require(layout.id(), layout.version());
    if (!Poll.reached(home, w, done, done)) {
      throw poll.shortfall(home, "w", w, "cleared it", done, done).exception();
    }
    return true;
  }
}
