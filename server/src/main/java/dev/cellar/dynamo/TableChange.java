package dev.cellar.dynamo;

import static dev.cellar.dynamo.TableParameters.MAX_GLOBAL_INDEXES;
import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.catalog.TableSchema;
import dev.cellar.catalog.TableSchema.Billing;
import dev.cellar.catalog.TableSchema.Units;
import dev.cellar.dynamo.TableParameters.BillingMode;
import dev.cellar.dynamo.TableParameters.Declared;
import dev.cellar.dynamo.TableParameters.StreamChoice;
import dev.cellar.dynamo.TableParameters.TableClass;
import dev.cellar.dynamo.TableParameters.Throughput;
import dev.cellar.index.ItemIndex;
import dev.cellar.item.AttributeType;
import dev.cellar.item.DynamoException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What an UpdateTable request asks for. What is null stays as it is.
 *
 * @param throughputs by the name of a global index, and the table's own by {@link Billing#TABLE}
 */
record TableChange(
    Map<String, AttributeType> types,
    @Nullable BillingMode mode,
    Map<String, Throughput> throughputs,
    @Nullable TableClass tableClass,
    @Nullable Boolean deletionProtected,
    @Nullable StreamChoice stream,
    @Nullable Declared created,
    @Nullable String deleted) {
  static final String[] PARAMETERS = {
    "TableName",
    "AttributeDefinitions",
    "BillingMode",
    "ProvisionedThroughput",
    "OnDemandThroughput",
    "WarmThroughput",
    "GlobalSecondaryIndexUpdates",
    "StreamSpecification",
    "SSESpecification",
    "TableClass",
    "DeletionProtectionEnabled"
  };

  static TableChange read(Input in) {
    Map<String, Throughput> throughputs = new HashMap<>();
    throughputs.put(Billing.TABLE, TableParameters.throughput(in));
    List<Declared> created = new ArrayList<>();
    List<String> deleted = new ArrayList<>();
    Set<String> named = new HashSet<>();
    List<Input> updates =
        in.objects("GlobalSecondaryIndexUpdates", 0, 100, "Create", "Update", "Delete");
    for (Input update : requireNonNullElse(updates, List.<Input>of())) {
      Input create = update.object("Create", TableParameters.GLOBAL_INDEX);
      Input change =
          update.object(
              "Update",
              "IndexName",
              "ProvisionedThroughput",
              "OnDemandThroughput",
              "WarmThroughput");
      Input delete = update.object("Delete", "IndexName");
      Input action = create != null ? create : change != null ? change : delete;
      if (action == null || update.names().size() > 1) {
        throw invalid(
            "One of GlobalSecondaryIndexUpdate.Update, GlobalSecondaryIndexUpdate.Create, GlobalSecondaryIndexUpdate.Delete must not be null");
      }
      String name = action.required("IndexName", action::name);
      in.check();
      if (!named.add(name)) {
        throw invalid(
            "Only one global secondary index update per index is allowed simultaneously. Index: "
                + name);
      }
      if (create != null) {
        created.add(TableParameters.index(create, false));
      }
      if (delete != null) {
        deleted.add(name);
      } else {
        throughputs.put(name, TableParameters.throughput(action));
      }
    }
    TableParameters.checkNoEncryption(in);
    TableChange change =
        new TableChange(
            requireNonNullElse(TableParameters.attributeDefinitions(in), Map.of()),
            in.choice("BillingMode", BillingMode.class),
            throughputs,
            in.choice("TableClass", TableClass.class),
            in.bool("DeletionProtectionEnabled"),
            TableParameters.stream(in),
            created.isEmpty() ? null : created.getFirst(),
            deleted.isEmpty() ? null : deleted.getFirst());
    in.check();
    if (named.isEmpty()
        && Set.of("TableName", "AttributeDefinitions", "GlobalSecondaryIndexUpdates")
            .containsAll(in.names())) {
      throw validation(
          "At least one of ProvisionedThroughput, BillingMode, UpdateStreamEnabled, GlobalSecondaryIndexUpdates or SSESpecification or ReplicaUpdates is required");
    }
    if (created.size() + deleted.size() > 1) {
      throw new DynamoException(
          Answers.LIMIT_EXCEEDED,
          "Subscriber limit exceeded: Only 1 online index can be created or deleted simultaneously per table");
    }
    return change;
  }

  /** The table's schema afterwards. It refuses all that does not fit the table. */
  TableSchema applyTo(DynamoTable table, long now) {
    var _ = newIndex(table);
    TableSchema schema = table.schema().withBilling(billing(table));
    if (deletionProtected != null) {
      schema = schema.withDeletionProtection(deletionProtected);
    }
    return stream == null
        ? schema
        : schema.withStream(new StreamSwitch(stream.view(), now).applyTo(table));
  }

  /** The index to add, if any. */
  @Nullable ItemIndex newIndex(DynamoTable table) {
    TableDescription.types(table)
        .forEach((name, type) -> {
          if (types.getOrDefault(name, type) != type) {
            throw invalid("The key attribute %s already has the type %s".formatted(name, type));
          }
        });
    if (created == null) {
      return null;
    }
    if (table.index(created.name()).isPresent()) {
      throw invalid("Attempting to create an index which already exists");
    }
    List<ItemIndex> all =
        new ArrayList<>(table.indexes().stream().map(DynamoTable.Index::spec).toList());
    if (all.stream().filter(it -> !it.local()).count() >= MAX_GLOBAL_INDEXES) {
      throw new DynamoException(
          Answers.LIMIT_EXCEEDED,
          "Subscriber limit exceeded: Number of global secondary indexes exceeds per-table limit of "
              + MAX_GLOBAL_INDEXES);
    }
    all.add(created.checked(table.keys(), types));
    TableParameters.checkProjectedCount(all);
    return all.getLast();
  }

  private Billing billing(DynamoTable table) {
    Billing before = table.schema().billing();
    boolean provisioned = mode == null ? before.provisioned() : mode == BillingMode.PROVISIONED;
    Set<String> billed = new HashSet<>(Set.of(Billing.TABLE));
    table.indexes().stream().filter(it -> !it.spec().local()).forEach(it -> billed.add(it.name()));
    if (created != null) {
      billed.add(created.name());
    }
    if (deleted != null && !billed.remove(deleted)) {
      throw noIndex(deleted, table);
    }
    Map<String, Units> units =
        new HashMap<>(provisioned == before.provisioned() ? before.units() : Map.of());
    units.keySet().retainAll(billed);
    Map<String, Units> warm = new HashMap<>(before.warm());
    warm.keySet().retainAll(billed);
    throughputs.forEach((name, throughput) -> {
      if (!billed.contains(name)) {
        throw noIndex(name, table);
      }
      Units wanted = TableParameters.units(throughput, provisioned, name.isEmpty() ? null : name);
      if (wanted != null) {
        units.put(name, wanted);
      }
      throughput.warmUp(name, warm);
    });
    for (String name : billed) {
      if (provisioned && !units.containsKey(name)) {
        throw name.isEmpty()
            ? invalid("ProvisionedThroughput must be specified when BillingMode is PROVISIONED")
            : NewTable.missingUnits(name);
      }
    }
    Billing after =
        new Billing(
            provisioned,
            units,
            warm,
            tableClass == null ? before.infrequentAccess() : tableClass != TableClass.STANDARD);
    if (after.equals(before) && asksOnlyForProvisionedUnits()) {
      throw validation(
          "The provisioned throughput for the table will not change. The requested value equals the current value.");
    }
    return after;
  }

  private boolean asksOnlyForProvisionedUnits() {
    return throughputs.values().stream().anyMatch(it -> it.provisioned() != null)
        && created == null
        && deleted == null
        && stream == null
        && deletionProtected == null;
  }

  private static DynamoException noIndex(String name, DynamoTable table) {
    return DynamoCall.notFound(
        "Requested resource not found: Index %s for table %s".formatted(name, table.name()));
  }
}
