package dev.cellar.leaderless.replica;

import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.RingSeal;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Raises the floors of the partitions whose first replica this node is. Every replica is sealed, so
 * that no more writes are acknowledged below the new floor. Then each takes what the others have,
 * and says so. Only then is the floor set here, from where gossip spreads it.
 */
public record FloorAdvancer(
    RingLayouts layouts,
    PeerCalls peers,
    LocalStores stores,
    MerkleSync sync,
    HybridClock clock,
    long graceMicros) {
  static final long PULL_MILLIS = 120_000;

  /** A purge reads all of a partition's keys, so there are this many at most in a grace period. */
  private static final int ROUNDS_A_GRACE = 4;

  private static final long LEAST_LATE_MICROS = 60_000_000;

  void purge(RingLayout layout) {
    LocalStore store = stores.of(layout);
    int keep = layout.datastore().settings().keepVersions();
    for (Home home : layout.homes()) {
      CopyState copy = store.copy(home.partition());
      PurgeFloor floor = new PurgeFloor(clock.now() - graceMicros, keep, layout.hiding().through());
      if (layout.ring().next() == null
          && peers.isSelf(home.current().getFirst())
          && home.current().stream().noneMatch(peers::suspected)
          && worthwhile(copy, floor)) {
        raise(layout, home, copy.floor(), floor);
      }
    }
  }

  /** How many of this node's copies have had something to purge for well over the grace period. */
  long overdue(RingLayout layout) {
    long late = clock.now() - graceMicros - Math.max(graceMicros / 2, LEAST_LATE_MICROS);
    List<CopyState> copies = stores.of(layout).copies();
    return layout.homes().stream()
        .filter(home -> home.isCurrent(peers.self()))
        .map(home -> copies.get(home.partition()))
        .filter(copy ->
            !copy.isEmpty()
                && copy.contents().since() < late
                && copy.floor().version() < late
                && copy.purging().due() < late)
        .count();
  }

  public boolean seal(RingSeal ask, RingLayout layout) {
    LocalStore store = stores.of(layout);
    CopyState seen = store.copy(ask.partition());
    if (seen.filled() == 0
        || !seen.restsAt(ask.floor())
        || ask.version() > clock.now() - graceMicros / 2) {
      return false;
    }
    AtomicBoolean done = new AtomicBoolean();
    store.change(transaction -> {
      CopyState copy = transaction.copy(ask.partition());
      done.set(
          copy.filled() > 0
              && copy.restsAt(ask.floor())
              && (!ask.agree() || copy.purging().sealed() >= ask.version()));
      if (done.get()) {
        transaction.update(
            ask.partition(),
            it -> it.with(it.purging().reaching(ask.version(), ask.agree() ? ask.version() : 0)));
      }
    });
    return done.get();
  }

  /** A copy that is new is left alone, as a restore may still be adding old versions to it. */
  private boolean worthwhile(CopyState copy, PurgeFloor floor) {
    return !copy.isEmpty()
        && copy.filled() > 0
        && copy.purging().swept()
        && copy.contents().since() <= floor.version()
        && copy.floor().version() < floor.version() - graceMicros / ROUNDS_A_GRACE
        && (copy.purging().due() <= floor.version()
            || (floor.keep() > 0 && floor.keep() != copy.floor().keep()));
  }

  private void raise(RingLayout layout, Home home, PurgeFloor from, PurgeFloor to) {
    int partition = home.partition();
    List<Integer> one = List.of(partition);
    List<RingMember> all = home.current();
    List<RingMember> others = all.subList(1, all.size());
    ReplicaMessages.Header header = peers.header(layout);
    var seal = new RingSeal(header, partition, from, to.version(), false);
    var pull = new ReplicaMessages.RingPull(header, all.getFirst(), one);
    var agree = new RingSeal(header, partition, from, to.version(), true);
    if (all.stream().allMatch(it -> peers.call(it, seal))
        && others.stream().allMatch(it -> sync.pull(layout, it, one).containsKey(partition))
        && others.stream().allMatch(it -> peers.call(it, pull, PULL_MILLIS).contains(partition))
        && all.stream().allMatch(it -> peers.call(it, agree))) {
      LocalStore store = stores.of(layout);
      store.change(transaction -> {
        layouts.require(layout.id(), layout.version());
        transaction.update(partition, copy -> copy.raisedTo(to));
      });
    }
  }
}
