package dev.cellar.index;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.TableSchema;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.datastore.DatastoreEdits;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.error.ProblemException;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.routing.ShardRouter;
import dev.cellar.unique.Claims;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Creates, finds and drops indexes, from any node. */
public record IndexService(ShardRouter router) {
  private static final int MAX_PER_DATASTORE = 32;

  /** Calling an index ready any earlier would make its first strong queries time out. */
  private static final long READY_LAG_MICROS = 1_000_000;

  private static final long PROGRESS_MILLIS = 2000;

  /** The errors that an out-of-date catalog can cause. */
  private static final Set<ErrorCode> STALE_CATALOG_ERRORS =
      Set.of(ErrorCode.DATASTORE_NOT_FOUND, ErrorCode.INDEX_BUILDING, ErrorCode.BAD_REQUEST);

  /** The index with that name, and whether this call made it. */
  public record Created(IndexDescriptor index, boolean isNew) {}

  /**
   * Begins to build an index. If the same one exists, this only sets its {@code rate}, if given.
   */
  public Created create(
      String datastore, String name, IndexDefinition definition, @Nullable Integer rate) {
    DatastoreDescriptor base = router.freshDatastore(datastore);
    base.settings().requireLeader(definition.unique() ? "a unique index" : "an index");
    if (IndexDescriptor.allOf(router.directory().catalog(), base).stream()
            .filter(it -> !it.name().equals(name))
            .count()
        >= MAX_PER_DATASTORE) {
      throw ProblemException.refused("a datastore has at most " + MAX_PER_DATASTORE + " indexes");
    }
    if (definition.unique() && TableSchema.isTable(base)) {
      throw new ProblemException(
          ErrorCode.UNSUPPORTED, "a table of DynamoDB's API cannot have a unique index");
    }
    if (definition.unique()) {
      new Claims(router).datastore();
      UniqueIndexes.reconcile(
          router, datastore); // A dropped namesake may have left its constraint.
    }
    DatastoreService.Created created =
        new DatastoreService(router)
            .create(
                DatastoreNames.index(datastore, name),
                base.id(),
                settings(definition, base.settings()),
                IndexDescriptor.attachments(
                    definition,
                    Objects.requireNonNullElse(rate, IndexDescriptor.DEFAULT_RATE),
                    false));
    IndexDescriptor index = IndexDescriptor.of(base, created.datastore());
    if (!index.definition().equals(definition)) {
      throw new ProblemException(
          ErrorCode.INDEX_EXISTS,
          "'%s' exists%s with the column '%s', the fields %s%s and %s partitioning; drop it first"
              .formatted(
                  name,
                  index.definition().unique()
                      ? ", unique,"
                      : definition.unique() ? ", not unique," : "",
                  index.definition().column().text(),
                  index.definition().fields(),
                  index.definition().include() == null
                      ? ""
                      : ", include " + index.definition().include(),
                  index.definition().ranged() ? "range" : "hash"));
    }
    if (definition.unique()) {
      DatastoreService.finishRecorded(() -> UniqueIndexes.reconcile(router, datastore));
    }
    if (rate != null && rate != index.chosenRate()) {
      index = alter(index, it -> IndexDescriptor.attachments(definition, rate, it.ready()));
    }
    return new Created(finishIfBuilt(index), created.isNew());
  }

  /** The datastore of an index that is made together with its base, and so is ready at once. */
  public static DatastoreService.CreateDatastore ofEmpty(
      String datastore, DatastoreSettings base, String name, IndexDefinition definition) {
    return new DatastoreService.CreateDatastore(
        DatastoreNames.index(datastore, name),
        0,
        settings(definition, base),
        IndexDescriptor.attachments(definition, IndexDescriptor.DEFAULT_RATE, true));
  }

  private static DatastoreSettings settings(IndexDefinition definition, DatastoreSettings base) {
    Partitioning partitioning = definition.ranged() ? Partitioning.RANGE : Partitioning.HASH;
    return new DatastoreSettings(partitioning, 0, null, base.splitBytes(), 0, 1);
  }

  /**
   * Begins anew each index that may no longer agree with its base, because a shard, or the catalog,
   * has been rebuilt from a survivor that may lack acknowledged writes.
   */
  public static Catalog rebuildAfterLoss(Catalog catalog, String group) {
    Catalog result = catalog;
    for (String name : catalog.datastores().keySet()) {
      IndexDescriptor index = IndexDescriptor.stored(catalog, name).orElse(null);
      if (index != null
          && (group.equals(Catalog.GROUP)
              || catalog.shardsOf(index.base()).contains(group)
              || catalog.shardsOf(index.entries()).contains(group))) {
        result =
            DatastoreEdits.startOver(
                result,
                index.entries(),
                IndexDescriptor.attachments(index.definition(), index.chosenRate(), false));
      }
    }
    return reclaimAfterLoss(result, group);
  }

  /** The same for unique constraints, whose claims may no longer agree with their cells. */
  private static Catalog reclaimAfterLoss(Catalog catalog, String group) {
    DatastoreDescriptor claims = catalog.datastores().get(DatastoreNames.CLAIMS);
    boolean all =
        group.equals(Catalog.GROUP) || (claims != null && catalog.shardsOf(claims).contains(group));
    Catalog result = catalog;
    for (DatastoreDescriptor base : catalog.datastores().values()) {
      if (base.usable()
          && !UniqueConstraint.allIn(base.attachments()).isEmpty()
          && (all || catalog.shardsOf(base).contains(group))) {
        Map<String, Bytes> anew =
            UniqueConstraint.anew(base.attachments(), Bytes.ofLong(catalog.nextId()));
        result = result.edit().put(base.altered(base.settings(), anew)).done();
      }
    }
    return result;
  }

  /** The index with every change to it that has been acknowledged. */
  public IndexDescriptor get(String datastore, String name) {
    router.freshDatastore(datastore);
    return IndexDescriptor.named(router.directory().catalog(), datastore, name)
        .orElseThrow(() ->
            new ProblemException(
                ErrorCode.INDEX_NOT_FOUND,
                "'%s' has no index named '%s'".formatted(datastore, name)));
  }

  public List<IndexDescriptor> list(String datastore) {
    DatastoreDescriptor base = router.freshDatastore(datastore);
    return IndexDescriptor.allOf(router.directory().catalog(), base);
  }

  public void drop(String datastore, String name) {
    IndexDescriptor index = get(datastore, name);
    new DatastoreService(router).drop(index.entries());
    if (index.definition().unique()) {
      DatastoreService.finishRecorded(() -> UniqueIndexes.reconcile(router, datastore));
    }
  }

  /** The rows of each duplicate that a build found. Empty while they cannot be read. */
  Optional<List<List<String>>> duplicates(UniqueConstraint constraint) {
    try {
      return Optional.of(new Claims(router).duplicates(constraint));
    } catch (ProblemException _) {
      return Optional.empty();
    }
  }

  /** Empty while some shard of the base does not answer. */
  public Optional<IndexProgress> progress(IndexDescriptor index) {
    try {
      return Optional.of(
          new IndexProgressQuery(router, index).progress(Deadline.inMillis(PROGRESS_MILLIS)));
    } catch (ProblemException _) {
      return Optional.empty();
    }
  }

  /** Runs work on a ready index. The catalog's leader is asked only if this node's copy fails. */
  public <R> R withReady(String datastore, String name, Function<IndexDescriptor, R> work) {
    IndexDescriptor index =
        IndexDescriptor.named(router.directory().catalog(), datastore, name)
            .orElseGet(() -> get(datastore, name));
    while (true) {
      try {
        if (!index.ready()) {
          throw new ProblemException(
              ErrorCode.INDEX_BUILDING,
              "the index '%s' is still building; ask again once it is ready".formatted(name));
        }
        return work.apply(index);
      } catch (ProblemException e) {
        IndexDescriptor fresh =
            STALE_CATALOG_ERRORS.contains(e.code()) ? get(datastore, name) : index;
        if (fresh.id() == index.id() && fresh.ready() == index.ready()) {
          throw e;
        }
        index = fresh;
      }
    }
  }

  /** Records that the index is ready, if it is. */
  IndexDescriptor finishIfBuilt(IndexDescriptor index) {
    return !index.ready()
            && progress(index)
                .filter(it -> !it.backfilling() && it.lagMicros() < READY_LAG_MICROS)
                .isPresent()
        ? alter(index, it -> IndexDescriptor.attachments(it.definition(), it.chosenRate(), true))
        : index;
  }

  private IndexDescriptor alter(
      IndexDescriptor index, Function<IndexDescriptor, Map<String, Bytes>> change) {
    DatastoreDescriptor altered =
        new DatastoreService(router)
            .alter(
                index.entries().name(),
                entries -> {
                  Map<String, Bytes> wanted =
                      change.apply(IndexDescriptor.of(index.base(), entries));
                  return entries.id() != index.id() || wanted.equals(entries.attachments())
                      ? entries
                      : entries.altered(entries.settings(), wanted);
                });
    return IndexDescriptor.of(index.base(), altered);
  }
}
