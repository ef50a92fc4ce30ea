package dev.cellar.dynamo;

import dev.cellar.item.ItemSize;
import dev.cellar.item.KeySchema;
import dev.cellar.item.StoredForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The units that DynamoDB would charge for one request. Nothing is limited by them. */
final class ConsumedCapacity {
  static final String PARAMETER = "ReturnConsumedCapacity";
  static final String MEMBER = "ConsumedCapacity";

  private static final int READ_UNIT_BYTES = 4096;
  private static final int WRITE_UNIT_BYTES = 1024;

  private enum Detail {
    INDEXES,
    TOTAL,
    NONE
  }

  /** The units of one table and its indexes. */
  private static final class Units {
    private final Map<String, Double> local = new TreeMap<>();
    private final Map<String, Double> global = new TreeMap<>();
    private double table;
    private double total;
  }

  private final Detail detail;
  private final Map<String, Units> tables = new LinkedHashMap<>();

  /** The member that repeats the units in a transaction's answer, where they count twice. */
  private @Nullable String transactional;

  ConsumedCapacity(Input in) {
    detail = in.choice(PARAMETER, Detail.NONE);
  }

  /** Whether the answer is to have them. If not, nothing need be measured. */
  boolean wanted() {
    return detail != Detail.NONE;
  }

  /** Says that what follows is part of a transaction. */
  void inTransaction(boolean writes) {
    transactional = writes ? "WriteCapacityUnits" : "ReadCapacityUnits";
  }

  /** Counts one read of items with this {@link ItemSize} in all. */
  void read(DynamoTable table, DynamoTable.@Nullable Index index, long bytes, boolean consistent) {
    if (wanted()) {
      add(table, index, units(bytes, READ_UNIT_BYTES) * (consistent ? 1 : 0.5));
    }
  }

  /** Counts the read of one stored item, which is null if it is absent. */
  void get(DynamoTable table, @Nullable Bytes item, boolean consistent) {
    if (wanted()) {
      read(table, null, size(item), consistent);
    }
  }

  /** Counts a write that replaced one stored item with another, and the entries that it changed. */
  void write(DynamoTable table, @Nullable Bytes before, @Nullable Bytes after) {
    if (!wanted()) {
      return;
    }
    add(table, null, writeUnits(before, after));
    for (DynamoTable.Index index : table.indexes()) {
      Bytes old = entry(index, before);
      Bytes now = entry(index, after);
      KeySchema keys = index.spec().keys();
      if (old != null && now != null && !sameKey(keys, old, now)) {
        add(table, index, writeUnits(old, null) + writeUnits(null, now));
      } else if (!Objects.equals(old, now)) {
        add(table, index, writeUnits(old, now));
      }
    }
  }

  /** The {@link #MEMBER} of an operation on one table, or null if it is not wanted. */
  @Nullable Bytes one() {
    return tables.isEmpty() ? null : all().getFirst();
  }

  /** The same for an operation on many. */
  @Nullable Bytes list() {
    return wanted() ? JsonObject.array(all()) : null;
  }

  private List<Bytes> all() {
    List<Bytes> all = new ArrayList<>();
    tables.forEach((name, units) -> {
      JsonObject json = amount(units.total).string("TableName", name);
      if (detail == Detail.INDEXES) {
        json.json("Table", amount(units.table).toBytes())
            .json("LocalSecondaryIndexes", byIndex(units.local))
            .json("GlobalSecondaryIndexes", byIndex(units.global));
      }
      all.add(json.toBytes());
    });
    return all;
  }

  private @Nullable Bytes byIndex(Map<String, Double> indexes) {
    JsonObject json = new JsonObject();
    indexes.forEach((name, units) -> json.json(name, amount(units).toBytes()));
    return indexes.isEmpty() ? null : json.toBytes();
  }

  private JsonObject amount(double units) {
    Bytes number = Bytes.utf8(Double.toString(units));
    JsonObject json = new JsonObject().json("CapacityUnits", number);
    return transactional == null ? json : json.json(transactional, number);
  }

  private void add(DynamoTable table, DynamoTable.@Nullable Index index, double amount) {
    Units units = tables.computeIfAbsent(table.name(), _ -> new Units());
    if (index == null) {
      double charged = transactional == null ? amount : 2 * amount;
      units.table += charged;
      units.total += charged;
    } else {
      (index.spec().local() ? units.local : units.global).merge(index.name(), amount, Double::sum);
      units.total += amount;
    }
  }

  private static boolean sameKey(KeySchema keys, Bytes one, Bytes other) {
    return keys.attributes().stream()
        .allMatch(it ->
            Objects.equals(
                StoredForm.attribute(JsonSlice.of(one), it.name()),
                StoredForm.attribute(JsonSlice.of(other), it.name())));
  }

  private static @Nullable Bytes entry(DynamoTable.Index index, @Nullable Bytes item) {
    return item != null && index.spec().keys().covers(JsonSlice.of(item))
        ? index.spec().project(item)
        : null;
  }

  private static double writeUnits(@Nullable Bytes before, @Nullable Bytes after) {
    return units(Math.max(size(before), size(after)), WRITE_UNIT_BYTES);
  }

  private static double units(long bytes, int unit) {
    return (double) Math.max(1, Math.ceilDiv(bytes, unit));
  }

  private static int size(@Nullable Bytes item) {
    return item == null ? 0 : ItemSize.of(item);
  }
}
