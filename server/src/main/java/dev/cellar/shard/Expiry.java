package dev.cellar.shard;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Finds and purges one partition's expired cells. It reads each change once to learn which
 * stretches of positions hold cells that will expire, and a stretch again only when some have. A
 * new leader starts over.
 */
final class Expiry {
  private static final int PAGE_ROWS = 1000;
  private static final long MAX_DELAY_MICROS = 3_600_000_000L;

  /** In Cellar's own datastores, which keep no history, a tombstone is dropped after this long. */
  private static final long TOMBSTONE_MICROS = 60_000_000;

  /**
   * The changes after one position and up to another, of which some expire.
   *
   * @param blocked the earliest expired change that a hold kept from being purged, or 0
   */
  private record Stretch(long after, long through, int rows, long dueAt, long blocked) {

    boolean due(long now, long hold) {
      return blocked != 0 ? hold >= blocked : now >= dueAt;
    }

    Stretch join(Stretch next) {
      return new Stretch(
          after, next.through, rows + next.rows, Math.min(dueAt, next.dueAt), blocked);
    }
  }

  private record Round(Changes changes, Victims victims, long now) {}

  private final NavigableMap<Long, Stretch> stretches = new TreeMap<>();
  private long surveyed;

  /** Whether a hold keeps some expired cell from being purged. */
  boolean held(Part part) {
    return stretches.values().stream().anyMatch(stretch -> stretch.blocked > part.lowestHold());
  }

  /** Does the next piece of work, and returns how many rows that read or removed. */
  int step(Replica replica, Definition definition, Part part) {
    long now = replica.state().clock();
    Stretch due =
        stretches.values().stream()
            .filter(it -> it.due(now, part.lowestHold()))
            .findFirst()
            .orElse(null);
    // A cell expires after it is written, so none that is later than every expiry has one.
    long end =
        dropsTombstones(definition)
            ? part.extent().lastPosition()
            : Math.min(part.extent().lastPosition(), part.extent().latestExpiry());
    if (due == null && surveyed >= end) {
      return 0;
    }
    long after = due == null ? surveyed : due.after;
    long through = due == null ? part.extent().lastPosition() : due.through;
    Round round =
        replica.read(Consistency.STRONG, view -> read(view, definition, part, after, through));
    if (!round.victims.cells().isEmpty()) {
      long needed = round.victims.cells().stream().mapToLong(Cell::position).max().orElseThrow();
      replica.submit(new Removal(definition.id(), part, round.victims.cells(), needed));
    }
    if (round.victims.whole()) {
      long reached = Math.min(through, round.changes.through());
      if (due == null) {
        surveyed = reached;
      } else {
        stretches.remove(due.after);
        if (reached < due.through) {
          stretches.put(
              reached, new Stretch(reached, due.through, due.rows, due.dueAt, due.blocked));
        }
      }
      remember(definition, part, round, after, reached, due == null);
    }
    return 1 + Math.max(round.changes.cells().size(), round.victims.cells().size());
  }

  private static Round read(View view, Definition definition, Part part, long after, long through) {
    Changes changes = Changes.outline(view, definition.id(), part, after, through, PAGE_ROWS);
    Map<CellKey, Long> doomed = new LinkedHashMap<>();
    List<Cell> firstVersions = new ArrayList<>();
    for (Cell cell : changes.cells()) {
      if (expiry(definition, cell) <= view.now() && cell.position() <= part.lowestHold()) {
        doomed.put(cell.key(), cell.version());
        if (cell.version() == 1) {
          firstVersions.add(cell);
        }
      }
    }
    // A first version has nothing beneath it, which saves a query for most cells.
    firstVersions.removeIf(cell -> !doomed.remove(cell.key(), 1L));
    Victims others = view.query(definition.id(), reader -> Victims.upTo(reader, doomed));
    return new Round(
        changes,
        new Victims(
            Stream.concat(firstVersions.stream(), others.cells().stream()).toList(),
            others.whole()),
        view.now());
  }

  private void remember(
      Definition definition, Part part, Round round, long after, long through, boolean newest) {
    List<Cell> left =
        round.changes.cells().stream()
            .filter(cell ->
                expiry(definition, cell) != Long.MAX_VALUE
                    && (expiry(definition, cell) > round.now
                        || cell.position() > part.lowestHold()))
            .toList();
    if (left.isEmpty()) {
      return;
    }
    // Waiting until a quarter have expired keeps the re-reads of one stretch few.
    long[] expiries = left.stream().mapToLong(cell -> expiry(definition, cell)).sorted().toArray();
    long dueAt = Math.min(expiries[expiries.length / 4], expiries[0] + MAX_DELAY_MICROS);
    long blocked =
        left.stream()
            .filter(cell -> expiry(definition, cell) <= round.now)
            .mapToLong(Cell::position)
            .min()
            .orElse(0);
    Stretch stretch = new Stretch(after, through, round.changes.cells().size(), dueAt, blocked);
    Stretch last = stretches.isEmpty() ? null : stretches.lastEntry().getValue();
    if (newest
        && last != null
        && last.through == after
        && last.blocked == 0
        && blocked == 0
        && last.rows + stretch.rows <= PAGE_ROWS) {
      stretch = last.join(stretch);
    }
    stretches.put(stretch.after, stretch);
  }

  private static long expiry(Definition definition, Cell cell) {
    if (cell.deleted() && dropsTombstones(definition)) {
      return cell.position() + TOMBSTONE_MICROS;
    }
    return cell.expires() == 0 ? Long.MAX_VALUE : cell.expires();
  }

  private static boolean dropsTombstones(Definition definition) {
    return !Datastore.isUserName(Datastore.finalName(definition.name()))
        && definition.settings().keepVersions() == 1;
  }
}
