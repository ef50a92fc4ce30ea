package dev.cellar.shard.retention;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What purging does with a partition's expired versions. Those at the bottom of a cell's history
 * are deleted. One that lies over a version which stays becomes a tombstone, so that the older one
 * is never taken for the latest, now or as of a past time. Of a run of those, only the ends stay.
 *
 * @param horizon versions that expire after this are kept, for listings or as previous bodies
 */
record ExpiredVersions(
    DatastoreDefinition definition, PartitionState partition, long hold, long now, long horizon) {
  /** In Cellar's own datastores, which keep no history, a tombstone is dropped after this long. */
  private static final long TOMBSTONE_MICROS = 60_000_000;

  static ExpiredVersions of(DatastoreState datastore, PartitionState partition, long now) {
    return new ExpiredVersions(
        datastore.definition(),
        partition,
        partition.lowestHold(),
        now,
        Math.min(ListingHolds.horizon(partition, now), partition.lowestPredecessorHold()));
  }

  /** When the change's own time is up, or {@link Long#MAX_VALUE}. */
  long expiry(CellVersion change) {
    if (change.deleted() && keepsNoHistory()) {
      return change.position() + TOMBSTONE_MICROS;
    }
    return change.expires() == 0 ? Long.MAX_VALUE : change.expires();
  }

  /** Whether it has expired for every listing too. What an erasure leaves waits for none. */
  boolean lapsed(CellVersion change) {
    return expiry(change) <= (change.isVersion() ? horizon : now);
  }

  /** Whether it has lapsed, and no consumer has yet to read it. */
  boolean due(CellVersion change) {
    return lapsed(change) && change.position() <= hold;
  }

  boolean keepsNoHistory() {
    return definition.settings().keepVersions() == 1
        && !DatastoreNames.isUserName(DatastoreNames.finalName(definition.name()));
  }

  /** Deals with changes that are {@link #due}, as far as there is room among the candidates. */
  Removal removal(ReadView view, List<CellVersion> due, PurgeCandidates candidates) {
    long datastore = definition.id();
    Map<CellKey, List<CellVersion>> byCell = PurgeCandidates.byCell(due, 0);
    // This also puts them in the cache, so that the sequencer need not wait for the database.
    Map<CellKey, CellVersion> latestCells = view.latest(datastore, List.copyOf(byCell.keySet()));
    List<CellVersion> deleted = new ArrayList<>();
    List<CellVersion> blanked = new ArrayList<>();
    for (CellVersion change : due) {
      CellVersion current = latestCells.get(change.key());
      // Most cells have one version, and so need no query.
      boolean alone =
          change.version() == 1 && current != null && current.position() == change.position();
      if ((alone || !change.isVersion()) && candidates.take(change)) {
        deleted.add(change);
      }
      if (alone) {
        byCell.remove(change.key());
      }
    }
    if (!byCell.isEmpty() && candidates.whole()) {
      view.query(
          datastore,
          reader -> {
            deleted.addAll(oldest(reader, byCell, candidates));
            Set<Long> gone =
                deleted.stream().map(CellVersion::position).collect(Collectors.toSet());
            byCell.values().removeIf(changes -> gone.contains(changes.getLast().position()));
            if (candidates.whole()) {
              thin(reader, byCell, gone, candidates, deleted, blanked);
            }
            return true;
          });
    }
    Map<CellKey, CellVersion> highest = new HashMap<>();
    deleted.stream().filter(CellVersion::isVersion).forEach(cell -> highest.put(cell.key(), cell));
    long needed = Removal.lastPosition(Stream.concat(deleted.stream(), blanked.stream()));
    List<CellVersion> causes =
        Stream.concat(due.stream(), deleted.stream())
            .filter(cell -> cell.isVersion() && due(cell))
            .toList();
    var purged =
        new ListingHolds.Purged(
            keepsNoHistory() ? Removal.lastPosition(causes.stream()) : 0,
            causes.stream().mapToLong(this::expiry).max().orElse(0));
    return new Removal(
        datastore, partition, deleted, blanked, List.copyOf(highest.values()), needed, purged);
  }

  private boolean takesOlderVersions(CellVersion expired) {
    return keepsNoHistory() || expired.expiredAt(partition.extent().hidingUpTo(now));
  }

  /** It reads past the due versions, since tombstones above them may have nothing left to cover. */
  private List<CellVersion> oldest(
      CellReader reader, Map<CellKey, List<CellVersion>> due, PurgeCandidates candidates)
      throws SQLException {
    Map<CellKey, Long> takenThrough = new HashMap<>();
    List<CellReader.Window> windows = new ArrayList<>();
    due.forEach((key, changes) -> {
      changes.stream()
          .filter(this::takesOlderVersions)
          .forEach(change -> takenThrough.put(key, change.position()));
      windows.add(new CellReader.Window(key, Long.MAX_VALUE, changes.size() + 1));
    });
    return candidates.takeOldest(
        reader,
        windows,
        cell -> due(cell) || cell.position() <= takenThrough.getOrDefault(cell.key(), 0L));
  }

  /** Deals with the due versions that lie over one which stays. */
  private void thin(
      CellReader reader,
      Map<CellKey, List<CellVersion>> due,
      Set<Long> gone,
      PurgeCandidates candidates,
      List<CellVersion> deleted,
      List<CellVersion> blanked)
      throws SQLException {
    Set<Long> settled = new HashSet<>(gone);
    List<CellReader.Window> windows =
        due.values().stream()
            .map(changes ->
                new CellReader.Window(
                    changes.getLast().key(), changes.getLast().version(), changes.size() + 2))
            .toList();
    for (List<CellVersion> newest : reader.newest(windows).values()) {
      for (int i = 1; i + 1 < newest.size(); i++) {
        CellVersion cell = newest.get(i);
        if (due(cell)
            && due(newest.get(i + 1))
            && !takesOlderVersions(cell)
            && settled.add(cell.position())
            && candidates.take(cell)) {
          deleted.add(cell);
        }
      }
    }
    for (CellReader.Window window : windows) {
      requireNonNull(due.get(window.key())).stream()
          .filter(cell -> !cell.deleted() && !settled.contains(cell.position()))
          .takeWhile(candidates::take)
          .forEach(blanked::add);
    }
  }
}
