package dev.cellar.index;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.model.UniqueRule;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.unique.ClaimBackfill;
import dev.cellar.util.BackgroundTasks;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.Watchlist;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a datastore's unique constraints in step with its indexes, and has them built. The leader
 * of its first partition does so, in case the request that changed an index got no further.
 */
final class UniqueIndexes {
  private static final long STEP_MILLIS = 200;

  private final ShardRouter router;
  private final BackgroundTasks tasks;
  private final Watchlist<String, DatastoreDescriptor> concerned =
      new Watchlist<>(UniqueIndexes::concerns);
  private @Nullable Catalog settled;

  UniqueIndexes(ShardRouter router, BackgroundTasks tasks) {
    this.router = router;
    this.tasks = tasks;
  }

  /** Gives each unique index a constraint, removes all others, and returns once the shards know. */
  static void reconcile(ShardRouter router, String datastore) {
    new DatastoreService(router)
        .alter(
            datastore,
            base -> {
              List<UniqueConstraint> wanted = wanted(router.directory().catalog(), base);
              return wanted.equals(UniqueConstraint.allIn(base.attachments()))
                  ? base
                  : base.altered(
                      base.settings(), UniqueConstraint.replacing(base.attachments(), wanted));
            });
  }

  long step(ShardReplica replica) {
    Catalog catalog = router.directory().catalog();
    if (!catalog.equals(settled)) {
      List<DatastoreDescriptor> bases =
          concerned.in(catalog.byName()).stream()
              .flatMap(it -> catalog.datastore(it.owner() == 0 ? it.id() : it.owner()).stream())
              .filter(it -> it.state() == DatastoreDescriptor.State.READY && !it.restoring())
              .filter(it -> it.partitionOf(Bytes.EMPTY).shard().equals(replica.id().name()))
              .toList();
      boolean idle = true;
      for (DatastoreDescriptor base : bases) {
        idle &= tend(catalog, base, replica);
      }
      settled = idle ? catalog : null;
    }
    return STEP_MILLIS;
  }

  /** Says whether there is nothing to do. */
  private boolean tend(Catalog catalog, DatastoreDescriptor base, ShardReplica replica) {
    List<UniqueConstraint> constraints = UniqueConstraint.allIn(base.attachments());
    if (!wanted(catalog, base).equals(constraints)) {
      tasks.ensure("constraining " + base.id(), () -> reconcile(router, base.name()));
      return false;
    }
    List<UniqueConstraint> unfinished =
        constraints.stream().filter(UniqueConstraint::unfinished).toList();
    for (UniqueConstraint constraint : unfinished) {
      IntSupplier rate =
          () ->
              IndexDescriptor.named(
                      router.directory().catalog(), base.name(), constraint.rule().name())
                  .map(IndexDescriptor::backfillRate)
                  .orElse(1);
      tasks.ensure(
          "claiming " + constraint.rule().salt().hex(),
          () ->
              new ClaimBackfill(router, base, constraint)
                  .run(
                      rate,
                      () ->
                          tasks.closed()
                              || !replica.leading()
                              || !router
                                  .latest(base)
                                  .partitionOf(Bytes.EMPTY)
                                  .shard()
                                  .equals(replica.id().name())));
    }
    return unfinished.isEmpty();
  }

  private static boolean concerns(DatastoreDescriptor datastore) {
    return IndexDescriptor.holdsUnique(datastore)
        || datastore.attachments().keySet().stream().anyMatch(UniqueConstraint::isAttachment);
  }

  private static List<UniqueConstraint> wanted(Catalog catalog, DatastoreDescriptor base) {
    return IndexDescriptor.allOf(catalog, base).stream()
        .filter(it -> it.definition().unique())
        .sorted(Comparator.comparing(IndexDescriptor::name))
        .map(index ->
            index
                .constraintIn(base)
                .orElseGet(() ->
                    UniqueConstraint.building(
                        new UniqueRule(
                                index.name(),
                                index.definition().column(),
                                index.definition().fields(),
                                Bytes.EMPTY)
                            .resalted(Bytes.ofLong(Environment.current().random().nextLong())))))
        .toList();
  }
}
