package dev.cellar.consumer;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.CellVersion;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.util.Backoff;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A group's progress in one partition, and the rules by which that changes. Polls move a frontier
 * through the partition's changes. A key that has something left behind it has a {@link KeyLane},
 * and a row with a dead letter is a {@link BlockedRow}. {@link BatchChoice} chooses a poll's
 * changes.
 *
 * <p>Invariant: {@link #owed} is true of exactly the wanted changes that are not done. While a key
 * is leased, none of its rows is blocked or unblocked, so the lease's bounds say what it holds.
 *
 * @param main has the frontier. It has failures only from format 1, and new lanes inherit them.
 * @param servedAt when a poll last changed this. It always rises, so it shows that none has since.
 * @param settled the last few ends of leases, so that a repeated request gets the same answer
 */
public record GroupProgress(
    Terms terms,
    DeliveryCursor main,
    long servedAt,
    List<Long> settled,
    Lanes lanes,
    List<BlockedRow> blocked) {
  static final int MAX_BLOCKED_ROWS = 1000;
  static final int MAX_BLOCKED_BYTES = PartitionNote.MAX_BYTES * 3 / 4;
  static final int MAX_LEASES = 1000;

  /** A lease and a lane of the largest kind fit in this. */
  static final int LEAST_ROOM = 4096;

  /**
   * Lanes wake, and freed rows get lanes, only while fewer are ready. That bounds a poll's work.
   */
  private static final int MAX_WOKEN = 256;

  private static final int MAX_REPLAYS = 64;
  private static final int KEPT_SETTLED = 32;
  private static final long FIRST_BACK_OFF_MICROS = 1_000_000;
  private static final long LAST_BACK_OFF_MICROS = 300_000_000;
  private static final String LAPSED = "its lease lapsed: the consumer died or took too long";

  /**
   * The partition's copy of the parts of the group's definition that it needs.
   *
   * @param purged whether it was placed behind the purge mark, and must be rewound
   * @param previous whether purging must leave the versions that its changes replaced
   * @param unordered whether each change counts as a key of its own
   */
  public record Terms(
      GroupDescriptor.Edition edition,
      boolean paused,
      boolean purged,
      boolean previous,
      boolean unordered) {}

  /**
   * How an attempt failed.
   *
   * @param delayMicros null for the usual back-off
   * @param room the bytes that this group's blocked rows may take in all
   */
  record Failure(String error, @Nullable Long delayMicros, int maxAttempts, long room, long now) {
    static Failure lapse(int maxAttempts, long room, long now) {
      return new Failure(LAPSED, 0L, maxAttempts, room, now);
    }

    KeyLane rested(KeyLane lane, boolean stalled) {
      long delay = delayMicros == null ? backOff(lane.cursor().failures()) : delayMicros;
      return lane.resting(delay == 0 ? 0 : now + delay, stalled);
    }
  }

  static GroupProgress startingAfter(Terms terms, long position) {
    return new GroupProgress(
        terms, DeliveryCursor.after(position), 0, List.of(), Lanes.NONE, List.of());
  }

  /** Doubles with each failure. */
  static long backOff(int failures) {
    return Backoff.delay(FIRST_BACK_OFF_MICROS, LAST_BACK_OFF_MICROS, failures);
  }

  /** No poll has looked at a change after this. */
  public long frontier() {
    return main.after();
  }

  /** The low-water mark: every change up to this is done, and purging must leave the rest. */
  public long hold() {
    return LongStream.concat(
            blocked.stream().mapToLong(it -> it.lane().after()),
            lanes.pages().mapToLong(LanePage::hold))
        .reduce(frontier(), Math::min);
  }

  KeyLane.Key keyOf(CellVersion cell) {
    return new KeyLane.Key(cell.key().token(), terms.unordered ? cell.position() : 0);
  }

  /** The changes that are dead letters, or wait behind one. */
  Predicate<CellVersion> setAside() {
    if (terms.unordered) {
      Set<Long> dead =
          blocked.stream().map(it -> it.lane().after() + 1).collect(Collectors.toSet());
      return cell -> dead.contains(cell.position());
    }
    Map<Bytes, Long> doneThrough =
        blocked.stream().collect(Collectors.toMap(BlockedRow::row, it -> it.lane().after()));
    return cell -> cell.position() > doneThrough.getOrDefault(cell.key().row(), Long.MAX_VALUE);
  }

  /** The changes that are not done yet, if the group wants them at all. */
  public Predicate<CellVersion> owed() {
    return setAside()
        .or(cell -> {
          KeyLane lane = lanes.get(keyOf(cell));
          return cell.position() > frontier() || (lane != null && lane.owes(cell));
        });
  }

  Optional<Lease> lease(long nonce) {
    return Optional.ofNullable(lanes.leased().get(nonce)).map(LanePage::lease);
  }

  /** Whether a wanted change is in a lease's batch. */
  boolean holds(Lease lease, CellVersion cell) {
    KeyLane lane = requireNonNull(lanes.leased().get(lease.nonce())).get(keyOf(cell));
    return cell.position() >= lease.first()
        && cell.position() <= lease.through()
        && !setAside().test(cell)
        && (lease.whole() || (lane != null && lane.owes(cell)));
  }

  /** Whether another lease can be given. */
  boolean open() {
    return lanes.leased().size() < MAX_LEASES && lanes.leases().noneMatch(Lease::whole);
  }

  /** From when a poll has something to do with the lanes, if ever. */
  long due() {
    return (open() ? lanes.pages() : lanes.leased().values().stream())
        .mapToLong(LanePage::due)
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /** The freed rows whose keys are neither held nor gone back for another row. */
  Stream<BlockedRow> replayable() {
    return blocked.stream()
        .filter(it -> it.parked() == null && lanes.held(keyOf(it)) == null)
        .filter(it -> {
          KeyLane lane = lanes.ready().get(keyOf(it));
          return lane == null || lane.replay() == null;
        });
  }

  /**
   * Wakes the lanes whose rest is over, and has lanes go back for freed rows.
   *
   * @param room the bytes that the lanes may take in all
   */
  GroupProgress woken(long now, long room) {
    if (!open()) {
      return this;
    }
    Map<KeyLane.Key, KeyLane> replays = new LinkedHashMap<>();
    Set<BlockedRow> admitted = new HashSet<>();
    long left = room - lanes.bytes();
    for (BlockedRow row : replayable().toList()) {
      if (left < LEAST_ROOM || lanes.ready().size() + replays.size() >= MAX_REPLAYS) {
        break;
      }
      KeyLane lane = goingBackFor(row);
      if (replays.putIfAbsent(lane.key(), lane) == null) {
        admitted.add(row);
        left -= lane.bytes();
      }
    }
    Stream<KeyLane> rested =
        lanes.resting().values().stream()
            .filter(page -> page.due() <= now)
            .sorted(Comparator.comparingLong(LanePage::due))
            .flatMap(page -> page.lanes().stream())
            .filter(lane -> lane.notBefore() <= now)
            .limit(lanes.ready().size() < MAX_WOKEN ? MAX_WOKEN : 0)
            .map(KeyLane::awake);
    List<KeyLane> changed = Stream.concat(replays.values().stream(), rested).toList();
    return changed.isEmpty()
        ? this
        : with(lanes.with(changed))
            .withBlocked(blocked.stream().filter(it -> !admitted.contains(it)).toList());
  }

  /**
   * Takes in what a poll has read. Since that read, leases may have been settled and dead letters
   * freed, but no other poll may have come between.
   *
   * @param lease null if it took no change
   */
  GroupProgress passing(BatchChoice.Pass pass, @Nullable Lease lease) {
    Map<KeyLane.Key, KeyLane> taken = new LinkedHashMap<>();
    for (CellVersion cell : pass.taken()) {
      long position = cell.position();
      taken.compute(
          keyOf(cell),
          (key, lane) -> (lane != null ? lane : startingAt(key, position)).extendedTo(position));
    }
    List<KeyLane> changed = new ArrayList<>();
    for (KeyLane.Key key : pass.scanned()) {
      KeyLane lane = lanes.ready().get(key);
      if (lane != null && !taken.containsKey(key)) {
        changed.add(lane.reaching(pass.through()));
      }
    }
    for (KeyLane skipped : pass.skipped()) {
      KeyLane lane = lanes.get(skipped.key());
      changed.add(lane == null ? skipped : lane.extendedTo(skipped.last()));
    }
    Lanes next = lanes.with(changed);
    return with(lease == null ? next : next.leasing(lease, taken.values()))
        .with(main.reaching(pass.through()));
  }

  /** The failures that the next changes of a key have had. */
  DeliveryCursor cursorOf(KeyLane.Key key) {
    KeyLane lane = lanes.ready().get(key);
    return lane == null ? main : lane.cursor();
  }

  GroupProgress extended(Lease lease, long deadline) {
    LanePage page = requireNonNull(lanes.leased().get(lease.nonce()));
    return with(lanes.leasing(lease.until(deadline), page.lanes()));
  }

  /** Ends a lease whose changes are done up to a position. The rest are ready again. */
  GroupProgress done(Lease lease, long through) {
    GroupProgress ended = with(lanes.ending(lease, lane -> lane.reaching(through)));
    return lease.whole() ? ended.with(main.reaching(through)) : ended;
  }

  /** Ends a lease with nothing done, and no attempt counted. */
  GroupProgress released(Lease lease) {
    return done(lease, 0);
  }

  /**
   * A batch failed, and no change was named. Only a change that was alone can be blamed.
   *
   * @param first its first change, unless that is erased
   */
  GroupProgress failedWhole(Lease lease, @Nullable CellVersion first, Failure failure) {
    if (lease.count() == 1) {
      return first == null ? released(lease) : failed(lease, first, failure);
    }
    if (lease.whole()) {
      return released(lease).with(main.failingAt(lease.first()).suspecting(lease.through()));
    }
    return with(
        lanes.ending(
            lease,
            lane -> {
              DeliveryCursor cursor = lane.cursor().failingAt(lane.after() + 1);
              return failure.rested(lane.with(cursor.suspecting(lease.through())), false);
            }));
  }

  /** One change failed, and those before it are done. Only its own key rests. */
  GroupProgress failed(Lease lease, CellVersion change, Failure failure) {
    long position = change.position();
    GroupProgress ended = done(lease, position - 1);
    KeyLane lane = ended.startingAt(keyOf(change), position).extendedTo(position);
    lane = lane.with(lane.cursor().failingAt(position));
    ended = ended.with(ended.main.reaching(position));
    int failures = lane.cursor().failures();
    boolean spent = failures >= failure.maxAttempts;
    if (spent) {
      List<BlockedRow> more = new ArrayList<>(blocked);
      more.add(
          BlockedRow.parking(change, lease.sentAt(position), failures, failure.error, failure.now));
      if (more.size() <= MAX_BLOCKED_ROWS
          && more.stream().mapToInt(BlockedRow::bytes).sum() <= failure.room) {
        KeyLane.Replay replay = lane.replay();
        KeyLane past = lane.reaching(replay == null ? position : replay.through());
        return ended.with(ended.lanes.with(List.of(past))).withBlocked(more);
      }
    }
    return ended.with(ended.lanes.with(List.of(failure.rested(lane, spent))));
  }

  /** Replays or discards the chosen dead letters. That may make room, so stalls end. */
  GroupProgress freeing(Predicate<BlockedRow> chosen, boolean replay) {
    Predicate<BlockedRow> freed = it -> it.parked() != null && chosen.test(it);
    if (blocked.stream().noneMatch(freed)) {
      return this;
    }
    List<KeyLane> stalled =
        lanes.all().filter(KeyLane::stalled).map(lane -> lane.resting(0, false)).toList();
    return with(lanes.with(stalled))
        .withBlocked(
            blocked.stream()
                .filter(it -> replay || !terms.unordered || !freed.test(it))
                .map(it -> freed.test(it) ? it.freed(replay) : it)
                .toList());
  }

  /** The changes at these positions are erased, so nothing waits behind them any more. */
  GroupProgress forgetting(Set<Long> erased) {
    List<KeyLane> freed =
        lanes.resting().values().stream()
            .flatMap(page -> page.lanes().stream())
            .filter(lane -> erased.contains(lane.after() + 1))
            .map(lane -> lane.reaching(lane.after() + 1))
            .toList();
    return with(lanes.with(freed)).freeing(it -> erased.contains(it.lane().after() + 1), false);
  }

  /** Goes to a position, with no lease. Dead letters before it stay; later ones come again. */
  GroupProgress rewound(Terms newTerms, long after) {
    List<KeyLane> replays = new ArrayList<>();
    for (KeyLane lane : lanes.all().toList()) {
      if (lane.replay() != null) {
        KeyLane fresh = KeyLane.of(lane.key(), DeliveryCursor.after(after), after);
        replays.add(fresh.replaying(lane.replay().row(), lane.after()));
      }
    }
    return placed(newTerms, after, replays);
  }

  /** Forgets its leases, and all that it has done after a position. */
  GroupProgress cutAt(Terms newTerms, long position) {
    long after = Math.min(position, frontier());
    return placed(newTerms, after, lanes.all().map(lane -> lane.cutAt(after)).toList());
  }

  GroupProgress served(long now) {
    return new GroupProgress(terms, main, Math.max(now, servedAt + 1), settled, lanes, blocked);
  }

  GroupProgress remembering(long ending) {
    List<Long> last =
        Stream.concat(Stream.of(ending), settled.stream()).limit(KEPT_SETTLED).toList();
    return new GroupProgress(terms, main, servedAt, last, lanes, blocked);
  }

  GroupProgress with(Terms changed) {
    return new GroupProgress(changed, main, servedAt, settled, lanes, blocked);
  }

  GroupProgress withBlocked(List<BlockedRow> changed) {
    return new GroupProgress(terms, main, servedAt, settled, lanes, changed);
  }

  GroupProgress with(Lanes changed) {
    return new GroupProgress(terms, main, servedAt, settled, changed, blocked);
  }

  private GroupProgress with(DeliveryCursor changed) {
    return new GroupProgress(terms, changed, servedAt, settled, lanes, blocked);
  }

  private GroupProgress placed(Terms newTerms, long after, List<KeyLane> kept) {
    return startingAfter(newTerms, after)
        .with(Lanes.NONE.with(kept))
        .withBlocked(blocked.stream().filter(it -> it.lane().after() < after).toList());
  }

  /** The key's lane, ready or new, with a change as the next that it owes. */
  private KeyLane startingAt(KeyLane.Key key, long position) {
    KeyLane lane = lanes.ready().get(key);
    return lane != null
        ? lane.reaching(position - 1)
        : KeyLane.of(key, main.reaching(position - 1), position);
  }

  private KeyLane goingBackFor(BlockedRow row) {
    KeyLane.Key key = keyOf(row);
    if (terms.unordered) {
      return KeyLane.of(key, row.lane(), key.message());
    }
    KeyLane lane = lanes.ready().get(key);
    return (lane != null ? lane : KeyLane.of(key, DeliveryCursor.after(frontier()), frontier()))
        .extendedTo(frontier())
        .replaying(row.row(), row.lane().after());
  }

  private KeyLane.Key keyOf(BlockedRow row) {
    return new KeyLane.Key(row.token(), terms.unordered ? row.lane().after() + 1 : 0);
  }
}
