package dev.cellar.consumer;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.model.TokenRange;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A group's lanes in one partition. Each is in one page: that of its lease, that of the ready
 * lanes, or one of the pages over which resting lanes are spread by their keys.
 *
 * @param leased by nonce
 * @param resting by a hash of the key. No page is empty.
 */
record Lanes(LanePage ready, Map<Long, LanePage> leased, Map<Integer, LanePage> resting) {
  static final Lanes NONE = new Lanes(LanePage.EMPTY, Map.of(), Map.of());

  /** Stored data depends on it. */
  private static final int RESTING_PAGES = 64;

  Stream<LanePage> pages() {
    return Stream.of(List.of(ready), leased.values(), resting.values()).flatMap(Collection::stream);
  }

  Stream<KeyLane> all() {
    return pages().flatMap(page -> page.lanes().stream());
  }

  Stream<Lease> leases() {
    return leased.values().stream().map(page -> requireNonNull(page.lease()));
  }

  long bytes() {
    return pages().mapToLong(LanePage::bytes).sum();
  }

  /** The key's lane, if that is leased or resting. */
  @Nullable KeyLane held(KeyLane.Key key) {
    for (LanePage page : leased.values()) {
      KeyLane lane = page.get(key);
      if (lane != null) {
        return lane;
      }
    }
    return resting.isEmpty() ? null : resting.getOrDefault(pageOf(key), LanePage.EMPTY).get(key);
  }

  @Nullable KeyLane get(KeyLane.Key key) {
    KeyLane lane = ready.get(key);
    return lane != null ? lane : held(key);
  }

  /**
   * With these lanes in the place of any with their keys. One that is leased stays so; any other
   * rests or is ready, as it says itself. One that has finished goes.
   */
  Lanes with(Collection<KeyLane> changed) {
    Map<Long, List<KeyLane>> toLeases = new HashMap<>();
    Map<Integer, List<KeyLane>> toResting = new HashMap<>();
    List<KeyLane> toReady = new ArrayList<>();
    for (KeyLane lane : changed) {
      KeyLane.Key key = lane.key();
      Long nonce = holder(key);
      if (nonce != null) {
        toLeases.computeIfAbsent(nonce, _ -> new ArrayList<>()).add(lane);
        continue;
      }
      boolean rests = lane.notBefore() != 0;
      KeyLane gone = lane.reaching(lane.last());
      if (!rests || ready.get(key) != null) {
        toReady.add(rests ? gone : lane);
      }
      int page = pageOf(key);
      if (rests || resting.getOrDefault(page, LanePage.EMPTY).get(key) != null) {
        toResting.computeIfAbsent(page, _ -> new ArrayList<>()).add(rests ? lane : gone);
      }
    }
    return new Lanes(
        toReady.isEmpty() ? ready : ready.with(toReady),
        edited(leased, toLeases),
        edited(resting, toResting));
  }

  /** Gives these lanes to a lease, or changes one. None of them may be resting. */
  Lanes leasing(Lease lease, Collection<KeyLane> lanes) {
    LanePage page = new LanePage(lease, lanes);
    Map<Long, LanePage> more = new HashMap<>(leased);
    more.put(lease.nonce(), page);
    return new Lanes(ready.keeping(lane -> page.get(lane.key()) == null), more, resting);
  }

  /** Ends a lease, and puts its lanes back as they have become. */
  Lanes ending(Lease lease, UnaryOperator<KeyLane> change) {
    Map<Long, LanePage> rest = new HashMap<>(leased);
    LanePage page = requireNonNull(rest.remove(lease.nonce()));
    return new Lanes(ready, rest, resting)
        .with(page.lanes().stream().map(change).filter(lane -> !lane.finished()).toList());
  }

  /** The child of a split inherits its sibling's lanes too, which are left out here. */
  Lanes within(TokenRange range) {
    return new Lanes(ready.within(range), within(leased, range), within(resting, range));
  }

  private @Nullable Long holder(KeyLane.Key key) {
    for (var lease : leased.entrySet()) {
      if (lease.getValue().get(key) != null) {
        return lease.getKey();
      }
    }
    return null;
  }

  private static <K> Map<K, LanePage> within(Map<K, LanePage> pages, TokenRange range) {
    Map<K, LanePage> own = new HashMap<>(pages);
    own.replaceAll((_, page) -> page.within(range));
    own.values().removeIf(LanePage::isEmpty);
    return own;
  }

  private static <K> Map<K, LanePage> edited(Map<K, LanePage> pages, Map<K, List<KeyLane>> edits) {
    Map<K, LanePage> all = new HashMap<>(pages);
    edits.forEach(
        (name, lanes) -> all.put(name, all.getOrDefault(name, LanePage.EMPTY).with(lanes)));
    all.values().removeIf(LanePage::isEmpty);
    return all;
  }

  private static int pageOf(KeyLane.Key key) {
    long hash = Hashing.xxh3_64().hashBytesToLong(key.token().array());
    return Math.floorMod(Hashing.xxh3_64().hashLongLongToLong(hash, key.message()), RESTING_PAGES);
  }
}
