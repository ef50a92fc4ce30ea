package dev.cellar.leaderless;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * The layouts that follow from this node's catalog, worked out once for each version of the ring.
 */
final class Layouts {
  private record Known(long epoch, Map<Long, Layout> byDatastore) {}

  private final Directory directory;
  private volatile Known known = new Known(0, Map.of());

  Layouts(Directory directory) {
    this.directory = directory;
  }

  Collection<Layout> all() {
    return fresh().byDatastore.values();
  }

  Optional<Layout> find(long datastore) {
    return Optional.ofNullable(fresh().byDatastore.get(datastore));
  }

  Layout get(long datastore) {
    return find(datastore).orElseThrow(CellarException::datastoreDropped);
  }

  /** Refuses, with {@code WRONG_SHARD}, work that was planned for another version of the ring. */
  Layout require(long datastore, long version) {
    Layout layout = get(datastore);
    if (layout.version() != version) {
      throw new CellarException(ErrorCode.WRONG_SHARD, "the ring has changed");
    }
    return layout;
  }

  /** Runs work, and again whenever it finds that the ring has changed under it. */
  <R> R onLatest(long datastore, Function<Layout, R> work) {
    for (int attempt = 1; ; attempt++) {
      try {
        return work.apply(get(datastore));
      } catch (CellarException e) {
        if (e.code() != ErrorCode.WRONG_SHARD) {
          throw e;
        } else if (attempt == 5) {
          throw CellarException.unavailable("the ring keeps changing");
        }
      }
    }
  }

  private Known fresh() {
    Known seen = known;
    return seen.epoch == directory.catalog().epoch() ? seen : renew();
  }

  private synchronized Known renew() {
    Catalog catalog = directory.catalog();
    RingState state = RingState.of(catalog).orElse(null);
    Map<Long, Layout> layouts = new HashMap<>();
    Map<List<Member>, Ring> rings = new HashMap<>();
    for (Datastore datastore : catalog.datastores().values()) {
      if (state != null
          && datastore.settings().leaderless()
          && datastore.state() != Datastore.State.DROPPING) {
        Layout old = known.byDatastore.get(datastore.id());
        layouts.put(
            datastore.id(),
            old != null && old.version() == state.version()
                ? new Layout(datastore, state, old.homes())
                : Layout.of(
                    datastore,
                    state,
                    rings.computeIfAbsent(state.current(), Ring::new),
                    rings.computeIfAbsent(state.target(), Ring::new)));
      }
    }
    known = new Known(catalog.epoch(), layouts);
    return known;
  }
}
