package dev.cellar.dynamo;

import static dev.cellar.dynamo.TableParameters.MAX_GLOBAL_INDEXES;
import static dev.cellar.dynamo.TableParameters.MAX_LIST;
import static dev.cellar.item.DynamoException.invalid;

import dev.cellar.catalog.TableSchema;
import dev.cellar.catalog.TableSchema.Billing;
import dev.cellar.catalog.TableSchema.StreamSpec;
import dev.cellar.catalog.TableSchema.Units;
import dev.cellar.dynamo.TableParameters.BillingMode;
import dev.cellar.dynamo.TableParameters.Declared;
import dev.cellar.dynamo.TableParameters.TableClass;
import dev.cellar.dynamo.TableParameters.Throughput;
import dev.cellar.index.ItemIndex;
import dev.cellar.item.AttributeType;
import dev.cellar.item.DynamoException;
import dev.cellar.item.KeySchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What a CreateTable request asks for, checked. */
record NewTable(String name, TableSchema schema, Map<String, ItemIndex> indexes) {
  static final String[] PARAMETERS = {
    "TableName",
    "AttributeDefinitions",
    "KeySchema",
    "LocalSecondaryIndexes",
    "GlobalSecondaryIndexes",
    "BillingMode",
    "ProvisionedThroughput",
    "OnDemandThroughput",
    "WarmThroughput",
    "StreamSpecification",
    "SSESpecification",
    "Tags",
    "TableClass",
    "DeletionProtectionEnabled"
  };

  private static final int MAX_LOCAL_INDEXES = 5;

  static NewTable read(Input in, String region, long now) {
    String name = TableOperations.nameIn(in);
    boolean provisioned =
        in.choice("BillingMode", BillingMode.PROVISIONED) == BillingMode.PROVISIONED;
    TableClass tableClass = in.choice("TableClass", TableClass.STANDARD);
    Map<String, AttributeType> types =
        in.required("AttributeDefinitions", _ -> TableParameters.attributeDefinitions(in));
    List<TableParameters.KeyElement> elements = TableParameters.keyElements(in);
    Throughput throughput = TableParameters.throughput(in);
    List<Declared> declared = new ArrayList<>(declared(in, true));
    declared.addAll(declared(in, false));
    Map<String, String> tags = in.has("Tags") ? Tags.added(Map.of(), Tags.read(in)) : Map.of();
    TableParameters.StreamChoice stream = TableParameters.stream(in);
    TableParameters.checkNoEncryption(in);
    in.check();

    KeySchema keys = TableParameters.keySchema(elements, types);
    Map<String, ItemIndex> indexes = new LinkedHashMap<>();
    for (Declared index : declared) {
      if (indexes.put(index.name(), index.checked(keys, types)) != null) {
        throw invalid("Duplicate index name: " + index.name());
      }
    }
    TableParameters.checkProjectedCount(List.copyOf(indexes.values()));
    checkAllUsed(types, keys, indexes);
    Map<String, Units> warm = new HashMap<>();
    throughput.warmUp(Billing.TABLE, warm);
    declared.forEach(it -> it.throughput().warmUp(it.name(), warm));
    return new NewTable(
        name,
        new TableSchema(
            keys,
            region,
            now,
            new Billing(
                provisioned,
                units(provisioned, throughput, declared),
                warm,
                tableClass != TableClass.STANDARD),
            in.flag("DeletionProtectionEnabled"),
            tags,
            stream == null || stream.view() == null ? null : new StreamSpec(stream.view(), now, 0),
            null),
        indexes);
  }

  private static List<Declared> declared(Input in, boolean local) {
    String kind = local ? "LocalSecondaryIndex" : "GlobalSecondaryIndex";
    List<Input> list =
        in.objects(
            kind + "es",
            0,
            MAX_LIST,
            local ? TableParameters.LOCAL_INDEX : TableParameters.GLOBAL_INDEX);
    if (list == null) {
      return List.of();
    }
    List<Declared> declared = list.stream().map(it -> TableParameters.index(it, local)).toList();
    in.check();
    if (list.isEmpty()) {
      throw invalid("List of " + kind + "es is empty");
    }
    int most = local ? MAX_LOCAL_INDEXES : MAX_GLOBAL_INDEXES;
    if (list.size() > most) {
      throw invalid(kind + " count exceeds the per-table limit of " + most);
    }
    return declared;
  }

  private static void checkAllUsed(
      Map<String, AttributeType> types, KeySchema keys, Map<String, ItemIndex> indexes) {
    List<String> used =
        Stream.concat(Stream.of(keys), indexes.values().stream().map(ItemIndex::keys))
            .flatMap(it -> it.attributes().stream())
            .map(it -> it.name())
            .distinct()
            .toList();
    if (used.size() < types.size()) {
      throw invalid(
          indexes.isEmpty()
              ? "Number of attributes in KeySchema does not exactly match number of attributes defined in AttributeDefinitions"
              : "Some AttributeDefinitions are not used. AttributeDefinitions: %s, keys used: %s"
                  .formatted(types.keySet(), used));
    }
  }

  private static Map<String, Units> units(
      boolean provisioned, Throughput table, List<Declared> indexes) {
    Map<String, Units> all = new HashMap<>();
    Units own = TableParameters.units(table, provisioned, null);
    if (own != null) {
      all.put(Billing.TABLE, own);
    } else if (provisioned) {
      throw invalid(
          "ReadCapacityUnits and WriteCapacityUnits must both be specified when BillingMode is PROVISIONED");
    }
    for (Declared index : indexes) {
      Units units = TableParameters.units(index.throughput(), provisioned, index.name());
      if (units != null) {
        all.put(index.name(), units);
      } else if (provisioned && !index.local()) {
        throw missingUnits(index.name());
      }
    }
    return all;
  }

  static DynamoException missingUnits(String index) {
    return invalid("ProvisionedThroughput must be specified for index: " + index);
  }
}
