package dev.cellar.leaderless.ring;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Watchlist;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * The layouts that follow from this node's catalog, worked out once for each version of the ring.
 */
public final class RingLayouts {
  private record Known(long epoch, Map<Long, RingLayout> byDatastore) {}

  private final ClusterDirectory directory;
  private final Watchlist<String, DatastoreDescriptor> leaderless =
      new Watchlist<>(it -> it.settings().leaderless());
  private volatile Known known = new Known(0, Map.of());

  public RingLayouts(ClusterDirectory directory) {
    this.directory = directory;
  }

  public Collection<RingLayout> all() {
    return fresh().byDatastore.values();
  }

  public Optional<RingLayout> find(long datastore) {
    return Optional.ofNullable(fresh().byDatastore.get(datastore));
  }

  public RingLayout get(long datastore) {
    return find(datastore).orElseThrow(ProblemException::datastoreDropped);
  }

  /** Refuses, with {@code WRONG_SHARD}, work that was planned for another version of the ring. */
  public RingLayout require(long datastore, long version) {
    RingLayout layout = get(datastore);
    if (layout.version() != version) {
      throw new ProblemException(ErrorCode.WRONG_SHARD, "the ring has changed");
    }
    return layout;
  }

  /** Runs work, and again whenever it finds that the ring has changed under it. */
  public <R> R onLatest(long datastore, Function<RingLayout, R> work) {
    for (int attempt = 1; ; attempt++) {
      try {
        return work.apply(get(datastore));
      } catch (ProblemException e) {
        if (e.code() != ErrorCode.WRONG_SHARD) {
          throw e;
        } else if (attempt == 5) {
          throw ProblemException.unavailable("the ring keeps changing");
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
    Map<Long, RingLayout> layouts = new HashMap<>();

    for (DatastoreDescriptor datastore : leaderless.in(catalog.byName())) {
      if (state != null && datastore.state() != DatastoreDescriptor.State.DROPPING) {
        RingLayout old = known.byDatastore.get(datastore.id());
        layouts.put(
            datastore.id(),
            old != null && old.version() == state.version()
                ? new RingLayout(datastore, state, old.homes())
                : RingLayout.of(datastore, state));
      }
    }
    known = new Known(catalog.epoch(), layouts);
    return known;
  }
}
