package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;

import dev.cellar.index.ItemEntries;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemKey;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.KeyText;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellKey;
import dev.cellar.model.KeyRange;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The items that a Query or a Scan has yet to read, as keys of a table's cells or of an index's
 * entries.
 *
 * @param partition the partition key of a query, or null for a scan
 */
record ItemRange(
    DynamoTable table,
    DynamoTable.@Nullable Index index,
    @Nullable AttributeValue partition,
    KeyRange keys,
    boolean descending) {

  static ItemRange query(
      DynamoTable table,
      DynamoTable.@Nullable Index index,
      KeyCondition condition,
      boolean descending) {
    KeyRange keys = index == null ? cells(table, condition) : entries(condition);
    return new ItemRange(table, index, condition.partition(), keys, descending);
  }

  /** One of {@code segments} equal shares of the tokens. */
  static ItemRange scan(
      DynamoTable table, DynamoTable.@Nullable Index index, int segment, int segments) {
    return new ItemRange(
        table, index, null, KeyRange.of(TokenRange.share(segment, segments)), false);
  }

  /** What is left after an {@code ExclusiveStartKey}, which need not be any item's. */
  ItemRange after(Map<String, AttributeValue> start) {
    CellKey position;
    AttributeValue startPartition;
    try {
      Map<String, AttributeValue> ofTable = index == null ? start : only(table.keys(), start);
      ItemKey key = table.keys().key(ofTable);
      startPartition = key.partition();
      position = DynamoTable.cell(key);
      if (index != null) {
        KeySchema own = index.spec().keys();
        if (!start.keySet().stream().allMatch(it -> own.has(it) || ofTable.containsKey(it))) {
          throw validation("The provided key element does not match the schema");
        }
        ItemKey indexed = own.key(only(own, start));
        startPartition = indexed.partition();
        position = ItemEntries.key(indexed, position);
      }
    } catch (DynamoException e) {
      throw validation("The provided starting key is invalid: " + e.message());
    }
    if (partition != null && !partition.equals(startPartition)) {
      throw validation(
          "The provided starting key is outside query boundaries based on provided conditions");
    }
    if (!keys.contains(position)) {
      throw validation(
          partition != null
              ? "The provided starting key does not match the range key predicate"
              : "The provided starting key is invalid: Invalid ExclusiveStartKey. Please use ExclusiveStartKey with correct Segment.");
    }
    return new ItemRange(table, index, partition, keys.past(position, descending), descending);
  }

  /** The {@code LastEvaluatedKey} of a page that ends with this stored item. */
  Map<String, AttributeValue> keyOf(Bytes item) {
    JsonSlice json = JsonSlice.of(item);
    Map<String, AttributeValue> key = table.keys().named(table.keys().keyOf(json));
    if (index != null) {
      key.putAll(index.spec().keys().named(index.spec().keys().keyOf(json)));
    }
    return key;
  }

  /**
   * The {@code LastEvaluatedKey} of a page that leaves this rest of a table, whether or not an item
   * has that key. It is null if no key can say where the rest begins.
   */
  @Nullable Map<String, AttributeValue> keyBefore(KeyRange rest) {
    CellKey passed = descending ? rest.to() : predecessor(rest.from());
    if (index != null || passed == null || passed.row().length() == 0 || !keys.contains(passed)) {
      return null;
    }
    KeySchema schema = table.keys();
    AttributeValue first =
        partition != null ? partition : KeyText.fromRow(schema.partition().type(), passed.row());
    KeyAttribute sort = schema.sort();
    return first == null
        ? null
        : schema.named(
            new ItemKey(
                first, sort == null ? null : KeyText.fromColumn(sort.type(), passed.column())));
  }

  /** The key whose successor this is, if there is one. */
  private static @Nullable CellKey predecessor(CellKey key) {
    int last = key.column().length() - 1;
    return last < 0 || key.column().array()[last] != 0
        ? null
        : new CellKey(key.token(), key.row(), key.column().prefix(last));
  }

  private static KeyRange cells(DynamoTable table, KeyCondition condition) {
    Bytes row = KeyText.row(condition.partition());
    Bytes token = table.datastore().settings().token(row);
    KeyCondition.Bounds bounds = condition.bounds(KeyText::column, KeyText::columnAfterPrefix);
    return KeyRange.row(token, row)
        .startingAt(new CellKey(token, row, bounds.from()))
        .endingBefore(bounds.to() == null ? null : new CellKey(token, row, bounds.to()));
  }

  private static KeyRange entries(KeyCondition condition) {
    Bytes token = ItemEntries.token(condition.partition());
    KeyCondition.Bounds bounds = condition.bounds(ItemEntries::row, ItemEntries::rowAfterPrefix);
    return new KeyRange(
        new CellKey(token, bounds.from(), Bytes.EMPTY),
        bounds.to() == null
            ? CellKey.first(token.successor())
            : new CellKey(token, bounds.to(), Bytes.EMPTY));
  }

  private static Map<String, AttributeValue> only(KeySchema keys, Map<String, AttributeValue> all) {
    Map<String, AttributeValue> some = new HashMap<>(all);
    some.keySet().removeIf(name -> !keys.has(name));
    return some;
  }
}
