package dev.cellar.dynamo;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.error.ProblemException;
import dev.cellar.index.IndexDescriptor;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Blocking;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds tables in the catalog, and changes their schemas. */
final class Tables {
  /** The tables that have been decoded from one catalog, since every request asks. */
  private record Known(Catalog catalog, Map<String, DynamoTable> tables) {}

  private final ShardRouter router;
  private volatile @Nullable Known known;

  Tables(ShardRouter router) {
    this.router = router;
  }

  /** As this node knows it. Only the catalog's leader can say that there is none. */
  @Nullable DynamoTable find(String name) {
    DynamoTable table = in(router.directory().catalog(), name);
    return table != null ? table : fresh(name);
  }

  /** With every change to it that has been acknowledged. */
  @Nullable DynamoTable fresh(String name) {
    return in(refresh(), name);
  }

  /** In order of name. */
  List<String> names() {
    return refresh().datastores().values().stream()
        .filter(Tables::isTable)
        .map(DatastoreDescriptor::name)
        .sorted()
        .toList();
  }

  Catalog refresh() {
    Blocking.expect();
    return router.directory().refresh(ShardRouter.deadline());
  }

  /** Changes a table's schema. The function may be called again, and may refuse. */
  DynamoTable alter(DynamoTable table, Function<DynamoTable, TableSchema> change) {
    DatastoreDescriptor after =
        new DatastoreService(router)
            .alter(
                table.name(),
                datastore -> {
                  if (datastore.id() != table.datastore().id()) {
                    throw ProblemException.datastoreDropped();
                  }
                  DynamoTable before = of(router.directory().catalog(), datastore);
                  TableSchema wanted = change.apply(before);
                  return wanted.equals(before.schema())
                      ? datastore
                      : datastore.altered(
                          datastore.settings(), wanted.addedTo(datastore.attachments()));
                });
    return of(router.directory().catalog(), after);
  }

  static DynamoTable of(Catalog catalog, DatastoreDescriptor datastore) {
    return new DynamoTable(
        datastore,
        TableSchema.of(datastore).orElseThrow(),
        IndexDescriptor.allOf(catalog, datastore).stream()
            .filter(it -> it.definition().items() != null)
            .map(
                it -> new DynamoTable.Index(it.name(), requireNonNull(it.definition().items()), it))
            .toList());
  }

  @SuppressWarnings("ReferenceEquality") // A catalog is replaced whole, and is slow to compare.
  private @Nullable DynamoTable in(Catalog catalog, String name) {
    Known current = known;
    if (current == null || current.catalog != catalog) {
      current = new Known(catalog, new ConcurrentHashMap<>());
      known = current;
    }
    DynamoTable table = current.tables.get(name);
    if (table == null) {
      DatastoreDescriptor datastore = catalog.datastores().get(name);
      if (datastore != null && isTable(datastore)) {
        table = of(catalog, datastore);
        current.tables.put(name, table);
      }
    }
    return table;
  }

  private static boolean isTable(DatastoreDescriptor datastore) {
    return datastore.usable() && datastore.madeByUser() && TableSchema.isTable(datastore);
  }
}
