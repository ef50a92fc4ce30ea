package dev.cellar.dynamo;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.TableSchema;
import dev.cellar.catalog.TableSchema.Billing;
import dev.cellar.catalog.TableSchema.Units;
import dev.cellar.http.JsonFields;
import dev.cellar.item.AttributeType;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** A table as DynamoDB describes it. */
final class TableDescription {
  private TableDescription() {}

  static ObjectNode of(DynamoTable table, String status, TableSizes sizes) {
    TableSchema schema = table.schema();
    Billing billing = schema.billing();
    String identity = table.arn() + "/" + table.datastore().id() + "/" + schema.created();
    ObjectNode json =
        JsonFields.MAPPER
            .createObjectNode()
            .put("TableName", table.name())
            .put("TableStatus", status)
            .put("TableArn", table.arn())
            .put("TableId", UUID.nameUUIDFromBytes(identity.getBytes(UTF_8)).toString())
            .put("CreationDateTime", BigDecimal.valueOf(schema.created() / 1000, 3))
            .put("DeletionProtectionEnabled", schema.deletionProtected());
    ArrayNode definitions = json.putArray("AttributeDefinitions");
    types(table)
        .forEach((name, type) ->
            definitions.addObject().put("AttributeName", name).put("AttributeType", type.name()));
    keySchema(table.keys(), json);
    sizes.describe(table, null, json);
    capacity(billing, Billing.TABLE, json);
    if (!billing.provisioned()) {
      json.putObject("BillingModeSummary").put("BillingMode", "PAY_PER_REQUEST");
    }
    if (billing.infrequentAccess()) {
      json.putObject("TableClassSummary").put("TableClass", "STANDARD_INFREQUENT_ACCESS");
    }
    for (DynamoTable.Index index : table.indexes()) {
      String list = index.spec().local() ? "LocalSecondaryIndexes" : "GlobalSecondaryIndexes";
      ObjectNode entry = json.withArrayProperty(list).addObject();
      index(table, index, entry);
      sizes.describe(table, index, entry);
    }
    TableSchema.StreamSpec stream = schema.stream();
    if (stream != null) {
      json.put("LatestStreamLabel", DynamoTable.streamLabel(stream));
      json.put("LatestStreamArn", table.streamArn(stream));
      if (stream.disabled() == 0) {
        json.putObject("StreamSpecification")
            .put("StreamEnabled", true)
            .put("StreamViewType", stream.view().name());
      }
    }
    return json;
  }

  /** The types of all its key attributes and its indexes', in order of name. */
  static Map<String, AttributeType> types(DynamoTable table) {
    Map<String, AttributeType> types = new TreeMap<>();
    table.indexes().stream()
        .flatMap(it -> it.spec().keys().attributes().stream())
        .forEach(it -> types.put(it.name(), it.type()));
    table.keys().attributes().forEach(it -> types.put(it.name(), it.type()));
    return types;
  }

  /** Adds the member {@code KeySchema}. */
  static void keySchema(KeySchema keys, ObjectNode json) {
    ArrayNode list = json.putArray("KeySchema");
    for (KeyAttribute key : keys.attributes()) {
      String type = list.isEmpty() ? "HASH" : "RANGE";
      list.addObject().put("AttributeName", key.name()).put("KeyType", type);
    }
  }

  private static void index(DynamoTable table, DynamoTable.Index index, ObjectNode json) {
    json.put("IndexName", index.name()).put("IndexArn", table.arn() + "/index/" + index.name());
    keySchema(index.spec().keys(), json);
    List<String> included = index.spec().included();
    ObjectNode projection =
        json.putObject("Projection")
            .put(
                "ProjectionType",
                included == null ? "ALL" : included.isEmpty() ? "KEYS_ONLY" : "INCLUDE");
    if (included != null && !included.isEmpty()) {
      included.forEach(projection.putArray("NonKeyAttributes")::add);
    }
    if (!index.spec().local()) {
      boolean ready = index.descriptor().ready();
      json.put("IndexStatus", ready ? "ACTIVE" : "CREATING");
      if (!ready) {
        json.put("Backfilling", true);
      }
      capacity(table.schema().billing(), index.name(), json);
    }
  }

  private static void capacity(Billing billing, String of, ObjectNode json) {
    // Terraform waits for this status, even where it has asked for nothing.
    ObjectNode shown = json.putObject("WarmThroughput").put("Status", "ACTIVE");
    Units warm = billing.warm().getOrDefault(of, new Units(0, 0));
    if (warm.reads() > 0) {
      shown.put("ReadUnitsPerSecond", warm.reads());
    }
    if (warm.writes() > 0) {
      shown.put("WriteUnitsPerSecond", warm.writes());
    }
    Units units = billing.units().get(of);
    Units provisioned = units != null && billing.provisioned() ? units : new Units(0, 0);
    json.putObject("ProvisionedThroughput")
        .put("NumberOfDecreasesToday", 0)
        .put("ReadCapacityUnits", provisioned.reads())
        .put("WriteCapacityUnits", provisioned.writes());
    if (units != null && !billing.provisioned()) {
      json.putObject("OnDemandThroughput")
          .put("MaxReadRequestUnits", units.reads())
          .put("MaxWriteRequestUnits", units.writes());
    }
  }
}
