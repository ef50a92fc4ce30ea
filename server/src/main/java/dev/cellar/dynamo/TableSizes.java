package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.ProblemException;
import dev.cellar.item.ItemSize;
import dev.cellar.json.JsonSlice;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How large a table and its indexes are. Cellar keeps no count of cells, so a table that fits one
 * page is counted, and a larger one has only its stored bytes.
 *
 * @param stored by the id of a datastore, as the last heartbeats had it
 * @param items all of them, or null if they were not read
 */
record TableSizes(Map<Long, Long> stored, @Nullable List<Bytes> items) {
  /** History makes a table's stored bytes many times its items'. */
  private static final long MAX_COUNTED_BYTES = 8 << 20;

  static TableSizes of(ShardRouter router, DynamoTable table) {
    Map<Long, Long> stored = router.directory().usage().byDatastore();
    long bytes = stored.getOrDefault(table.datastore().id(), 0L);
    if (bytes == 0) {
      return new TableSizes(stored, List.of());
    }
    try {
      if (bytes <= MAX_COUNTED_BYTES) {
        ItemReads.Page page =
            new ItemReads(router).page(ItemRange.scan(table, null, 0, 1), Integer.MAX_VALUE, false);
        return new TableSizes(stored, page.lastKey() == null ? page.items() : null);
      }
    } catch (ProblemException _) {
      // The table is described even while one of its shards is down.
    }
    return new TableSizes(stored, null);
  }

  /** Adds the size of the table, or of one of its indexes, to its description. */
  void describe(DynamoTable table, DynamoTable.@Nullable Index index, ObjectNode json) {
    String size = index == null ? "TableSizeBytes" : "IndexSizeBytes";
    if (items == null) {
      DatastoreDescriptor holder = index == null ? table.datastore() : index.descriptor().entries();
      json.put(size, stored.getOrDefault(holder.id(), 0L));
      return;
    }
    List<Bytes> held =
        index == null
            ? items
            : items.stream()
                .filter(it -> index.spec().keys().covers(JsonSlice.of(it)))
                .map(index.spec()::project)
                .toList();
    json.put("ItemCount", held.size()).put(size, held.stream().mapToLong(ItemSize::of).sum());
  }
}
