package dev.cellar.shard.retention;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.retention.PurgeStep.Progress;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds and purges one partition's expired cells. It reads each change once to learn which
 * stretches of positions hold cells that will expire, and a stretch again only when some have. A
 * new leader starts over.
 */
final class Expiry {
  private static final int PAGE_ROWS = 2000;

  /** With the longest keys, the entry for this many versions still fits in the log. */
  private static final int ROUND_ROWS = 4000;

  private static final long MAX_DELAY_MICROS = 3_600_000_000L;

  /**
   * The changes after one position and up to another, of which some expire.
   *
   * @param bytes what the versions among them that expire weigh
   * @param lastExpiry when the last of those does
   * @param erasureDueAt when the first of the deletes that erasures have left expires
   * @param blocked the earliest expired change that a hold kept from being purged, or 0
   */
  private record Stretch(
      long after,
      long through,
      int rows,
      long bytes,
      long dueAt,
      long lastExpiry,
      long erasureDueAt,
      long blocked) {

    boolean due(ExpiredVersions rules) {
      return blocked != 0
          ? rules.hold() >= blocked
          : rules.horizon() >= dueAt || rules.now() >= erasureDueAt;
    }

    Stretch join(Stretch next) {
      return new Stretch(
          after,
          next.through,
          rows + next.rows,
          bytes + next.bytes,
          Math.min(dueAt, next.dueAt),
          Math.max(lastExpiry, next.lastExpiry),
          Math.min(erasureDueAt, next.erasureDueAt),
          blocked);
    }

    Stretch startingAfter(long position) {
      return new Stretch(position, through, rows, bytes, dueAt, lastExpiry, erasureDueAt, blocked);
    }
  }

  private final NavigableMap<Long, Stretch> stretches = new TreeMap<>();
  private long surveyed;
  private long servedAt;

  /** Whether a hold keeps some expired cell from being purged. */
  boolean held(PartitionState partition) {
    return stretches.values().stream()
        .anyMatch(stretch -> stretch.blocked > partition.lowestHold());
  }

  /** Whether some expired cell is kept because it may be the previous body of a change. */
  boolean heldAsPrevious(PartitionState partition, long now) {
    long hold = partition.lowestPredecessorHold();
    return stretches.values().stream().anyMatch(it -> it.dueAt > hold && it.dueAt <= now);
  }

  /** No work falls due before this time, unless the partition changes. */
  long restsUntil() {
    return stretches.values().stream()
        .mapToLong(it -> it.blocked != 0 ? 0 : Math.min(it.dueAt, it.erasureDueAt))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /** Roughly what has expired, but waits for the listings that began after the horizon. */
  long expiredBytes(long horizon, long now) {
    return stretches.values().stream()
        .filter(stretch -> stretch.dueAt > horizon && stretch.dueAt <= now)
        .mapToLong(stretch -> stretch.lastExpiry <= now ? stretch.bytes : stretch.bytes / 4)
        .sum();
  }

  /** Does the next piece of work in each of a datastore's partitions, as far as one entry goes. */
  static Progress step(
      ShardReplica replica, DatastoreState known, Function<PartitionState, Expiry> of) {
    long datastore = known.definition().id();
    if (!hasWork(known, replica.state().clock(), of)) {
      return Progress.NONE;
    }
    return PurgeStep.run(
        replica,
        view -> {
          PurgeCandidates candidates = new PurgeCandidates(ROUND_ROWS);
          List<PurgeStep> purges = new ArrayList<>();
          int rowsLeft = 2 * ROUND_ROWS;
          for (ExpiredVersions rules : busy(view.state().datastore(datastore), view.now(), of)) {
            if (rowsLeft > 0 && candidates.whole()) {
              purges.add(of.apply(rules.partition()).plan(view, rules, candidates));
              rowsLeft -= purges.getLast().progress().rows();
            }
          }
          return purges;
        });
  }

  /** The partitions that have work, beginning with the one that has waited longest. */
  private static List<ExpiredVersions> busy(
      DatastoreState state, long now, Function<PartitionState, Expiry> of) {
    return state.parts().stream()
        .filter(PartitionState::settled)
        .sorted(Comparator.comparingLong(partition -> of.apply(partition).servedAt))
        .map(partition -> ExpiredVersions.of(state, partition, now))
        .filter(rules -> of.apply(rules.partition()).hasWork(rules))
        .toList();
  }

  static boolean hasWork(DatastoreState state, long now, Function<PartitionState, Expiry> of) {
    return !busy(state, now, of).isEmpty();
  }

  private boolean hasWork(ExpiredVersions rules) {
    PartitionState.Extent extent = rules.partition().extent();
    // A cell expires after it is written, so none that is later than every expiry has one.
    long end =
        rules.keepsNoHistory()
            ? extent.lastPosition()
            : Math.min(extent.lastPosition(), extent.latestExpiry());
    return surveyed < end || dueStretches(rules).findAny().isPresent();
  }

  private Stream<Stretch> dueStretches(ExpiredVersions rules) {
    return stretches.values().stream().filter(it -> it.due(rules));
  }

  /** It changes nothing here until the purge has been carried out. */
  private PurgeStep plan(ReadView view, ExpiredVersions rules, PurgeCandidates candidates) {
    PartitionState partition = rules.partition();
    Stretch due = dueStretches(rules).findFirst().orElse(null);
    long after = due == null ? surveyed : due.after;
    long through = due == null ? partition.extent().lastPosition() : due.through;
    PartitionChanges changes =
        PartitionChanges.outline(
            view, rules.definition().id(), partition, after, through, PAGE_ROWS);
    List<CellVersion> expired = changes.cells().stream().filter(rules::due).toList();
    Removal removal = rules.removal(view, expired, candidates);
    boolean whole = candidates.whole();
    long reached = Math.min(through, changes.through());
    long lastExpiry =
        Stream.concat(removal.deleted().stream(), removal.blanked().stream())
            .mapToLong(rules::expiry)
            .max()
            .orElse(rules.now());
    int removed = removal.deleted().size() + removal.blanked().size();
    return new PurgeStep(
        removal,
        () -> {
          servedAt = rules.now();
          if (whole) {
            pass(due, reached);
            remember(rules, changes.cells(), after, reached, due == null);
          }
        },
        new Progress(
            1 + Math.max(changes.cells().size(), removed),
            removed,
            removed,
            Math.max(0, rules.horizon() - lastExpiry),
            !whole || reached < through || dueStretches(rules).skip(1).findAny().isPresent()));
  }

  private void pass(@Nullable Stretch due, long reached) {
    if (due == null) {
      surveyed = reached;
      return;
    }
    stretches.remove(due.after);
    if (reached < due.through) {
      stretches.put(reached, due.startingAfter(reached));
    }
  }

  private void remember(
      ExpiredVersions rules, List<CellVersion> changes, long after, long through, boolean newest) {
    List<CellVersion> left =
        changes.stream()
            .filter(cell -> rules.expiry(cell) != Long.MAX_VALUE && !rules.due(cell))
            .toList();
    if (left.isEmpty()) {
      return;
    }
    // Waiting until a quarter have expired keeps the re-reads of one stretch few.
    List<CellVersion> versions = left.stream().filter(CellVersion::isVersion).toList();
    long[] expiries = versions.stream().mapToLong(rules::expiry).sorted().toArray();
    long dueAt =
        expiries.length == 0
            ? Long.MAX_VALUE
            : Math.min(expiries[expiries.length / 4], expiries[0] + MAX_DELAY_MICROS);
    long erasureDueAt =
        left.stream()
            .filter(cell -> !cell.isVersion())
            .mapToLong(rules::expiry)
            .min()
            .orElse(Long.MAX_VALUE);
    long blocked =
        left.stream().filter(rules::lapsed).mapToLong(CellVersion::position).min().orElse(0);
    Stretch stretch =
        new Stretch(
            after,
            through,
            changes.size(),
            versions.stream().mapToLong(CellVersion::weight).sum(),
            dueAt,
            expiries.length == 0 ? 0 : expiries[expiries.length - 1],
            erasureDueAt,
            blocked);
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
}
