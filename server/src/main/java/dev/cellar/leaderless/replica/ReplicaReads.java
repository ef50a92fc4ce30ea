package dev.cellar.leaderless.replica;

import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.RangeCells;
import dev.cellar.leaderless.ReplicaMessages.Reach;
import dev.cellar.leaderless.coordinator.LeaderlessCells.Mark;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.sql.CellReader;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Answers one read of a coordinator from this node's copies.
 *
 * @param before the state of the copies before the read began
 */
record ReplicaReads(String self, RingLayout layout, LocalStore store, List<CopyState> before) {
  /** Bounds the work of one call where most versions are old. */
  private static final int MAX_QUERIES = 32;

  private static final int HISTORY_ROWS = 64;

  ReplicaMessages.Heads heads(ReplicaMessages.RingHeads ask, PendingAttempts claims, long clock) {
    // Before reading, so that a retry either is found here or finds the claim.
    ask.claims().forEach(claims::note);
    List<Home> homes = ask.keys().stream().map(layout::homeOf).toList();

    return store.read(sql -> {
      List<CellVersion> cells =
          tables().reader(sql).latest(ErasedRows.withMarkerKeys(ask.keys())).values().stream()
              .map(cell -> ask.bodies() ? cell : cell.withBody(null))
              .toList();
      long sealed = homes.stream().mapToLong(this::sealed).max().orElse(0);
      List<Bytes> requests =
          ask.claims().stream().map(PendingAttempts.Claim::request).distinct().toList();
      return new ReplicaMessages.Heads(
          whole(homes),
          cells,
          tables().receiptsOf(sql, requests),
          claims.fences(layout.id(), ask.keys()),
          sealed,
          clock);
    });
  }

  ReplicaMessages.History history(ReplicaMessages.RingHistory ask) {
    Format1Hiding hiding = layout.hiding();

    return store.read(sql -> {
      CellReader reader = tables().reader(sql);
      // Purging removes the version that hides last, so it is looked for first.
      long hidden = tables().highestHiding(sql, ask.key(), ask.from(), hiding.limit(ask.now()));
      List<CellVersion> found = new ArrayList<>();
      int rows = ask.limit();
      for (long from = ask.from();
          hidden == 0 && found.size() < ask.limit();
          rows = Math.max(rows, HISTORY_ROWS)) {
        List<CellVersion> page = reader.history(ask.key(), from, rows);
        for (CellVersion cell : page) {
          if (hiding.hides(cell, ask.now())) {
            hidden = Math.max(hidden, cell.version());
          } else if (ask.expiredToo() || !cell.expiredAt(ask.now())) {
            found.add(cell);
          }
        }
        if (page.size() < rows) {
          break;
        }
        from = page.getLast().version() - 1;
      }

      found.addAll(markerBefore(reader, ask.key()));
      return new ReplicaMessages.History(whole(List.of(layout.homeOf(ask.key()))), found, hidden);
    });
  }

  ReplicaMessages.RowState row(ReplicaMessages.RingRow ask) {
    Home home = layout.homeOf(ask.key());

    return store.read(sql -> {
      CellVersion marker = tables().reader(sql).latest(List.of(ask.key())).get(ask.key());
      long erased = marker == null ? 0 : marker.version();
      LocalTables.Tally tally = tables().tally(sql, ask.key(), erased);
      long highest = Math.max(tally.highest(), Math.max(sealed(home), erased));
      return new ReplicaMessages.RowState(whole(List.of(home)), tally.versions(), highest, erased);
    });
  }

  RangeCells scan(ReplicaMessages.RingScan ask) {
    return store.read(sql -> {
      CellReader reader = tables().reader(sql);
      List<CellVersion> cells = new ArrayList<>();
      KeyRange rest = ask.range();
      for (int query = 1; ; query++) {
        int rows = Math.max(64, ask.limit() - cells.size());
        List<CellVersion> versions = reader.versions(rest, false, rows);
        Map<CellKey, CellVersion> latest = new LinkedHashMap<>();
        versions.forEach(cell -> latest.put(cell.key(), cell));
        CellKey last = versions.size() < rows ? null : versions.getLast().key();
        for (CellVersion highest : latest.values()) {
          // The last cell's versions may go on; skipping them keeps long histories cheap.
          if (ask.asOf() != 0 || highest.key().equals(last)) {
            asOf(reader, highest.key(), ask).ifPresent(cells::add);
          } else {
            cells.add(highest);
          }
        }
        if (last == null || cells.size() >= ask.limit() || query == MAX_QUERIES) {
          cells.addAll(markerBefore(reader, ask.range().from()));
          return new RangeCells(
              whole(homesOf(ask.range())), cells, last == null ? null : new Mark(last, 0));
        }
        rest = rest.past(last, false);
      }
    });
  }

  RangeCells versions(ReplicaMessages.RingVersions ask) {
    CellVersion after = new CellVersion(ask.range().from(), ask.after(), 0, 0, 0, 0, null);
    return store.read(sql -> {
      CellReader reader = tables().reader(sql);
      List<CellVersion> cells = new ArrayList<>(reader.outline(ask.range(), after, ask.limit()));
      Mark end = cells.size() < ask.limit() ? null : Mark.of(cells.getLast());
      cells.addAll(markerBefore(reader, ask.range().from()));
      return new RangeCells(whole(homesOf(ask.range())), cells, end);
    });
  }

  /** The marker of the row in which a read begins, which the read itself would miss. */
  private static Collection<CellVersion> markerBefore(CellReader reader, CellKey key)
      throws SQLException {
    return ErasedRows.isMarker(key)
        ? List.of()
        : reader.latest(List.of(ErasedRows.markerKey(key))).values();
  }

  /** A marker, or a later version that hides, holds for earlier times too and so is the answer. */
  private Optional<CellVersion> asOf(CellReader reader, CellKey key, ReplicaMessages.RingScan ask)
      throws SQLException {
    long through = Long.MAX_VALUE;
    if (ask.asOf() != 0 && !ErasedRows.isMarker(key)) {
      long limit = layout.hiding().limit(ask.now());
      through = Math.max(ask.asOf(), tables().highestHiding(reader.sql(), key, ask.asOf(), limit));
    }
    return reader.history(key, through, 1).stream().findAny();
  }

  private long sealed(Home home) {
    return before.get(home.partition()).purging().sealed();
  }

  private LocalTables tables() {
    return store.tables();
  }

  private List<Home> homesOf(KeyRange range) {
    return layout.homes().stream()
        .filter(home -> !range.intersect(KeyRange.of(home.range())).isEmpty())
        .toList();
  }

  /** Called after reading or writing, since a copy counts only if it was filled throughout. */
  Map<Integer, Reach> whole(List<Home> homes) {
    List<CopyState> after = store.copies();
    Map<Integer, Reach> whole = new HashMap<>();
    for (Home home : homes) {
      CopyState first = before.get(home.partition());
      CopyState last = after.get(home.partition());
      if (home.isCurrent(self)
          && !layout.ring().writtenOff().contains(self)
          && first.filled() > 0
          && last.filled() > 0) {
        long complete = Math.max(first.purging().agreed(), first.floor().version());
        whole.put(home.partition(), new Reach(complete, last.floor().version()));
      }
    }
    return whole;
  }
}
