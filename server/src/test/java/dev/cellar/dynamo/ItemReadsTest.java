package dev.cellar.dynamo;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.item.AttributeType;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.ItemKey;
import dev.cellar.item.ItemNumbers;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import dev.cellar.item.StoredForm;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Partitioning;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Pages whose time is up, in a table where most items are deleted. */
class ItemReadsTest {
  private static final int KEYS_IN_A_STEP = 3;

  /** A deleted item is empty. */
  private final NavigableMap<CellKey, Bytes> stored = new TreeMap<>();

  private int steps;

  @ParameterizedTest
  @EnumSource(names = {"S", "N", "B"})
  void aQueryEndsItsPageAmongDeletedItems(AttributeType type) {
    DynamoTable table = table(type);
    AttributeValue partition = new AttributeValue.Str("p".repeat(2048));
    store(table, partition, type);
    for (boolean descending : List.of(false, true)) {
      ItemRange all = ItemRange.query(table, null, new KeyCondition(partition, null), descending);
      assertThat(readAll(all, 1)).isEqualTo(descending ? live().reversed() : live());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"S", "N", "B"})
  void aScanEndsItsPageAtAnyKeyThatItCanName(AttributeType type) {
    DynamoTable table = table(type);
    for (String partition : List.of("a", "b\0", "c")) {
      store(table, new AttributeValue.Str(partition), type);
    }
    ItemRange all = ItemRange.scan(table, null, 0, 1);
    assertThat(readAll(all, 1)).isEqualTo(live());
    store(table, new AttributeValue.Str("p".repeat(2048)), type);
    assertThat(readAll(all, 10)).isEqualTo(live());
  }

  private List<Bytes> readAll(ItemRange all, int mostSteps) {
    List<Bytes> items = new ArrayList<>();
    for (ItemRange range = all; ; ) {
      steps = 0;
      ItemReads.Page page =
          ItemReads.fill(
              range,
              100,
              false,
              Deadline.inMillis(0),
              (rest, _, _) -> step(rest, all.descending()));
      assertThat(steps).isLessThanOrEqualTo(mostSteps);
      items.addAll(page.items());
      if (page.lastKey() == null) {
        return items;
      }
      range = all.after(page.lastKey());
    }
  }

  private Scan.Page step(KeyRange rest, boolean descending) {
    steps++;
    List<CellKey> keys =
        (descending ? stored.descendingKeySet() : stored.keySet())
            .stream().filter(rest::contains).limit(KEYS_IN_A_STEP).toList();
    List<CellVersion> cells = new ArrayList<>();
    for (CellKey key : keys) {
      Bytes item = requireNonNull(stored.get(key));
      if (item.length() > 0) {
        cells.add(new CellVersion(key, 1, 1, 1, 0, item.length(), item));
      }
    }
    return new Scan.Page(
        cells, keys.size() < KEYS_IN_A_STEP ? null : rest.past(keys.getLast(), descending));
  }

  private List<Bytes> live() {
    return stored.values().stream().filter(it -> it.length() > 0).toList();
  }

  /** Each string or binary key is the successor of the one before. */
  private void store(DynamoTable table, AttributeValue partition, AttributeType type) {
    for (int i = 1; i <= 25; i++) {
      AttributeValue sort =
          switch (type) {
            case S -> new AttributeValue.Str("\0".repeat(i));
            case N -> ItemNumbers.checked(BigDecimal.valueOf(i - 12));
            default -> new AttributeValue.Bin(Bytes.wrap(new byte[i]));
          };
      ItemKey key = new ItemKey(partition, sort);
      stored.put(
          DynamoTable.cell(key),
          i % 10 == 0 ? StoredForm.writeItem(table.keys().named(key)) : Bytes.EMPTY);
    }
  }

  private static DynamoTable table(AttributeType sort) {
    KeySchema keys =
        new KeySchema(new KeyAttribute("pk", AttributeType.S), new KeyAttribute("sk", sort));
    return new DynamoTable(
        new DatastoreDescriptor(
            1,
            "table",
            0,
            DatastoreDescriptor.State.READY,
            1,
            DatastoreSettings.of(Partitioning.HASH, 0),
            Map.of(),
            List.of()),
        new TableSchema(
            keys,
            "",
            0,
            new TableSchema.Billing(false, Map.of(), Map.of(), false),
            false,
            Map.of(),
            null,
            null),
        List.of());
  }
}
