package dev.cellar.index;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Partitioning;
import dev.cellar.raft.Deadline;
import dev.cellar.routing.DatastoreEdits;
import dev.cellar.routing.Datastores;
import dev.cellar.routing.Router;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Creates, finds and drops indexes, from any node. */
public record Indexes(Router router) {
  public static final int DEFAULT_BACKFILL_RATE = 50_000;

  private static final int MAX_PER_DATASTORE = 32;

  /** Calling an index ready any earlier would make its first strong queries time out. */
  private static final long READY_LAG_MICROS = 1_000_000;

  private static final long PROGRESS_MILLIS = 2000;

  /** What an out-of-date catalog can cause. */
  private static final Set<ErrorCode> DOUBTFUL =
      Set.of(ErrorCode.DATASTORE_NOT_FOUND, ErrorCode.INDEX_BUILDING, ErrorCode.BAD_REQUEST);

  /** The index with that name, and whether this call made it. */
  public record Created(Index index, boolean isNew) {}

  /** Begins to build an index. If it exists just so, only a given {@code rate} is taken. */
  public Created create(
      String datastore, String name, IndexDefinition definition, @Nullable Integer rate) {
    Datastore base = router.freshDatastore(datastore);
    base.settings().requireLeader("an index");
    if (Index.allOf(router.directory().catalog(), base).stream()
            .filter(it -> !it.name().equals(name))
            .count()
        >= MAX_PER_DATASTORE) {
      throw CellarException.refused("a datastore has at most " + MAX_PER_DATASTORE + " indexes");
    }
    Datastores.Created created =
        new Datastores(router)
            .create(
                Index.datastoreName(datastore, name),
                base.id(),
                new DatastoreSettings(
                    definition.ranged() ? Partitioning.RANGE : Partitioning.HASH,
                    0,
                    null,
                    base.settings().splitBytes(),
                    0,
                    1),
                Index.attachments(
                    definition, Objects.requireNonNullElse(rate, DEFAULT_BACKFILL_RATE), false));
    Index index = Index.of(base, created.datastore());
    if (!index.definition().equals(definition)) {
      throw new CellarException(
          ErrorCode.INDEX_EXISTS,
          "'%s' exists with the column '%s', the fields %s and %s partitioning; drop it first"
              .formatted(
                  name,
                  index.definition().column().text(),
                  index.definition().fields(),
                  index.definition().ranged() ? "range" : "hash"));
    }
    if (rate != null && rate != index.backfillRate()) {
      index = alter(index, it -> Index.attachments(definition, rate, it.ready()));
    }
    return new Created(finishIfBuilt(index), created.isNew());
  }

  /**
   * Begins anew each index that may no longer agree with its base, because a shard, or the catalog,
   * has been rebuilt from a survivor that may lack acknowledged writes.
   */
  public static Catalog rebuildAfterLoss(Catalog catalog, String group) {
    Catalog result = catalog;
    for (String name : catalog.datastores().keySet()) {
      Index index = Index.stored(catalog, name).orElse(null);
      if (index != null
          && (group.equals(Catalog.GROUP)
              || catalog.shardsOf(index.base()).contains(group)
              || catalog.shardsOf(index.entries()).contains(group))) {
        result =
            DatastoreEdits.startOver(
                result,
                index.entries(),
                Index.attachments(index.definition(), index.backfillRate(), false));
      }
    }
    return result;
  }

  /** The index with every change to it that has been acknowledged. */
  public Index get(String datastore, String name) {
    router.freshDatastore(datastore);
    return Index.named(router.directory().catalog(), datastore, name)
        .orElseThrow(() ->
            new CellarException(
                ErrorCode.INDEX_NOT_FOUND,
                "'%s' has no index named '%s'".formatted(datastore, name)));
  }

  public List<Index> list(String datastore) {
    Datastore base = router.freshDatastore(datastore);
    return Index.allOf(router.directory().catalog(), base);
  }

  public void drop(String datastore, String name) {
    new Datastores(router).drop(get(datastore, name).entries());
  }

  /** Empty while some shard of the base does not answer. */
  public Optional<IndexProgress> progress(Index index) {
    try {
      return Optional.of(new Survey(router, index).progress(Deadline.inMillis(PROGRESS_MILLIS)));
    } catch (CellarException _) {
      return Optional.empty();
    }
  }

  /** Runs work on a ready index. The catalog's leader is asked only if this node's copy fails. */
  public <R> R withReady(String datastore, String name, Function<Index, R> work) {
    Index index =
        Index.named(router.directory().catalog(), datastore, name)
            .orElseGet(() -> get(datastore, name));
    while (true) {
      try {
        if (!index.ready()) {
          throw new CellarException(
              ErrorCode.INDEX_BUILDING,
              "the index '%s' is still building; ask again once it is ready".formatted(name));
        }
        return work.apply(index);
      } catch (CellarException e) {
        Index fresh = DOUBTFUL.contains(e.code()) ? get(datastore, name) : index;
        if (fresh.id() == index.id() && fresh.ready() == index.ready()) {
          throw e;
        }
        index = fresh;
      }
    }
  }

  /** Records that the index is ready, if it is. */
  Index finishIfBuilt(Index index) {
    return !index.ready()
            && progress(index)
                .filter(it -> !it.backfilling() && it.lagMicros() < READY_LAG_MICROS)
                .isPresent()
        ? alter(index, it -> Index.attachments(it.definition(), it.backfillRate(), true))
        : index;
  }

  private Index alter(Index index, Function<Index, Map<String, Bytes>> change) {
    Datastore altered =
        new Datastores(router)
            .alter(
                index.entries().name(),
                entries -> {
                  Map<String, Bytes> wanted = change.apply(Index.of(index.base(), entries));
                  return entries.id() != index.id() || wanted.equals(entries.attachments())
                      ? entries
                      : entries.altered(entries.settings(), wanted);
                });
    return Index.of(index.base(), altered);
  }
}
