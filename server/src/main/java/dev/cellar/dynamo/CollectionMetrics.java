package dev.cellar.dynamo;

import dev.cellar.item.WireForm;
import dev.cellar.util.Bytes;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The {@code ItemCollectionMetrics} of a request, which only a table with a local index has. They
 * warn of DynamoDB's limit on the items of one partition key. Cellar has none, and so always gives
 * the lowest range.
 */
final class CollectionMetrics {
  static final String PARAMETER = "ReturnItemCollectionMetrics";
  static final String MEMBER = "ItemCollectionMetrics";

  private static final Bytes LOWEST_RANGE = Bytes.utf8("[0.0,1.0]");

  private enum Detail {
    SIZE,
    NONE
  }

  private final boolean wanted;
  private final Map<String, Set<Bytes>> tables = new LinkedHashMap<>();

  CollectionMetrics(Input in) {
    wanted = in.choice(PARAMETER, Detail.NONE) == Detail.SIZE;
  }

  void add(PlannedWrite write) {
    DynamoTable table = write.table();
    if (wanted
        && write.op().writes()
        && table.indexes().stream().anyMatch(it -> it.spec().local())) {
      Bytes key =
          WireForm.writeItem(Map.of(table.keys().partition().name(), write.key().partition()));
      tables
          .computeIfAbsent(table.name(), _ -> new LinkedHashSet<>())
          .add(
              new JsonObject()
                  .json("ItemCollectionKey", key)
                  .json("SizeEstimateRangeGB", LOWEST_RANGE)
                  .toBytes());
    }
  }

  /** The {@link #MEMBER} of a single write, or null if it has none. */
  @Nullable Bytes one() {
    return tables.isEmpty() ? null : tables.values().iterator().next().iterator().next();
  }

  /** The same for many writes. */
  @Nullable Bytes byTable() {
    JsonObject json = new JsonObject();
    tables.forEach((name, keys) -> json.json(name, JsonObject.array(List.copyOf(keys))));
    return tables.isEmpty() ? null : json.toBytes();
  }
}
