package dev.cellar.leaderless;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.leaderless.Layout.Home;
import dev.cellar.leaderless.Leaderless.Mark;
import dev.cellar.storage.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Answers coordinators' reads from this node's copies. */
record ReplicaReads(String self, Layout layout, Store store) {
  /** Bounds the work of one call where most versions are old. */
  private static final int MAX_QUERIES = 32;

  Calls.Heads heads(Calls.RingHeads ask, long clock) {
    List<Home> homes = ask.keys().stream().map(layout::homeOf).toList();
    List<Copy> before = store.copies();
    return store.read(sql -> {
      List<Cell> cells =
          store.tables().reader(sql).heads(ask.keys()).values().stream()
              .map(cell -> ask.bodies() ? cell : cell.withBody(null))
              .toList();
      long sealed =
          homes.stream()
              .mapToLong(home -> before.get(home.partition()).purging().sealed())
              .max()
              .orElse(0);
      return new Calls.Heads(
          whole(homes, before),
          cells,
          store.tables().receiptsOf(sql, ask.requests()),
          sealed,
          clock);
    });
  }

  Calls.History history(Calls.RingHistory ask) {
    List<Copy> before = store.copies();
    return store.read(sql -> {
      CellReader reader = store.tables().reader(sql);
      // Purging removes the expired version last, so it is looked for first.
      long hiddenAbove = reader.highestExpired(ask.key(), ask.from(), ask.now());
      List<Cell> found = reader.history(ask.key(), ask.from(), ask.limit());
      long hidden =
          found.stream()
              .filter(cell -> cell.expiredAt(ask.now()))
              .mapToLong(Cell::version)
              .reduce(hiddenAbove, Math::max);
      return new Calls.History(whole(List.of(layout.homeOf(ask.key())), before), found, hidden);
    });
  }

  Calls.Stretch scan(Calls.RingScan ask) {
    List<Copy> before = store.copies();
    return store.read(sql -> {
      CellReader reader = store.tables().reader(sql);
      List<Cell> cells = new ArrayList<>();
      KeyRange rest = ask.range();
      for (int query = 1; ; query++) {
        int rows = Math.max(64, ask.limit() - cells.size());
        List<Cell> versions = reader.versions(rest, false, rows);
        Map<CellKey, Cell> heads = new LinkedHashMap<>();
        versions.forEach(cell -> heads.put(cell.key(), cell));
        CellKey last = versions.size() < rows ? null : versions.getLast().key();
        for (Cell head : heads.values()) {
          // The last cell's versions may go on; skipping them keeps long histories cheap.
          if (ask.asOf() != 0 || head.key().equals(last)) {
            asOf(reader, head.key(), ask).ifPresent(cells::add);
          } else {
            cells.add(head);
          }
        }
        if (last == null || cells.size() >= ask.limit() || query == MAX_QUERIES) {
          return new Calls.Stretch(
              whole(homesOf(ask.range()), before), cells, last == null ? null : new Mark(last, 0));
        }
        rest = rest.past(last, false);
      }
    });
  }

  Calls.Stretch versions(Calls.RingVersions ask) {
    List<Copy> before = store.copies();
    Cell after = new Cell(ask.range().from(), ask.after(), 0, 0, 0, 0, null);
    List<Cell> cells =
        store.read(sql -> store.tables().reader(sql).outline(ask.range(), after, ask.limit()));
    return new Calls.Stretch(
        whole(homesOf(ask.range()), before),
        cells,
        cells.size() < ask.limit() ? null : Mark.of(cells.getLast()));
  }

  /** Where a later version has expired, that one is the answer: it wins the merge, and hides. */
  private static Optional<Cell> asOf(CellReader reader, CellKey key, Calls.RingScan ask)
      throws SQLException {
    long through =
        ask.asOf() == 0
            ? Long.MAX_VALUE
            : Math.max(ask.asOf(), reader.highestExpired(key, ask.asOf(), ask.now()));
    return reader.history(key, through, 1).stream().findAny();
  }

  private List<Home> homesOf(KeyRange range) {
    return layout.homes().stream()
        .filter(home -> !range.intersect(KeyRange.of(home.range())).isEmpty())
        .toList();
  }

  /** Called after reading, since a copy counts only if it was filled throughout. */
  private Set<Integer> whole(List<Home> homes, List<Copy> before) {
    List<Copy> after = store.copies();
    return homes.stream()
        .filter(home -> home.isCurrent(self) && !layout.ring().writtenOff().contains(self))
        .map(Home::partition)
        .filter(
            partition -> before.get(partition).filled() > 0 && after.get(partition).filled() > 0)
        .collect(Collectors.toSet());
  }
}
