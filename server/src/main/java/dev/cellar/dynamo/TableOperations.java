package dev.cellar.dynamo;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.TableSchema;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.datastore.DatastoreService.CreateDatastore;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.index.IndexDefinition;
import dev.cellar.index.IndexService;
import dev.cellar.index.ItemIndex;
import dev.cellar.item.DynamoException;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.routing.ShardRouter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Creating, describing, changing, listing and deleting tables. */
record TableOperations(ShardRouter router, NodeClock clock) {
  private static final int MAX_LISTED = 100;

  List<DynamoOperation> operations() {
    List<DynamoOperation> all = new ArrayList<>(Tags.operations());
    all.add(
        DynamoOperation.ofTree("CreateTable", Role.ADMIN, this::create)
            .taking(NewTable.PARAMETERS));
    all.add(DynamoOperation.ofTree("DescribeTable", Role.READ, this::describe).taking("TableName"));
    all.addAll(ServiceFacts.operations());
    all.add(
        DynamoOperation.ofTree("UpdateTable", Role.ADMIN, this::update)
            .taking(TableChange.PARAMETERS));
    all.add(DynamoOperation.ofTree("DeleteTable", Role.ADMIN, this::delete).taking("TableName"));
    all.add(
        DynamoOperation.ofTree("ListTables", Role.READ, this::list)
            .taking("ExclusiveStartTableName", "Limit"));
    return all;
  }

  /** The operations on tables have their own words for a missing name. */
  static String nameIn(Input in) {
    if (!in.has("TableName")) {
      throw DynamoException.validation(
          "The parameter 'TableName' is required but was not present in the request");
    }
    return in.tableName();
  }

  /** One change of the catalog makes the table and its indexes, so it is whole or absent. */
  private JsonNode create(DynamoCall call) {
    SignatureV4 signature = SignatureV4.parse(call.http().header("Authorization").orElse(""));
    String region = signature == null ? "us-east-1" : signature.region();
    NewTable wanted = NewTable.read(call.input(), region, clock.micros());
    String name = call.covered(wanted.name());
    DatastoreSettings settings =
        DatastoreSettings.of(Partitioning.HASH, 0).withKeepFor(TableStream.KEPT_MICROS);
    List<CreateDatastore> indexes =
        wanted.indexes().entrySet().stream()
            .map(it ->
                IndexService.ofEmpty(
                    name, settings, it.getKey(), IndexDefinition.of(it.getValue())))
            .toList();
    DatastoreDescriptor made;
    try {
      made =
          new DatastoreService(router)
              .create(
                  new CreateDatastore(name, 0, settings, wanted.schema().addedTo(Map.of())),
                  indexes)
              .datastore();
    } catch (ProblemException e) {
      throw e.code() == ErrorCode.REFUSED
          ? new DynamoException(Answers.LIMIT_EXCEEDED, e.problem().detail())
          : e;
    }
    // The time of its creation tells this call's table from another, also after an inner retry.
    Optional<TableSchema> schema = TableSchema.of(made);
    if (!schema.equals(Optional.of(wanted.schema()))) {
      throw new DynamoException(
          Answers.IN_USE,
          (schema.isPresent() ? "Table already exists: " : "A datastore has this name: ") + name);
    }
    return described("TableDescription", Tables.of(router.directory().catalog(), made), "ACTIVE");
  }

  private JsonNode describe(DynamoCall call) {
    DynamoTable table = call.freshTable(nameIn(call.input()));
    boolean rebuilding = table.indexes().stream().anyMatch(DynamoTable.Index::rebuilding);
    return described("Table", table, rebuilding ? "UPDATING" : "ACTIVE");
  }

  private JsonNode update(DynamoCall call) {
    String name = nameIn(call.input());
    TableChange change = TableChange.read(call.input());
    DynamoTable before = call.freshTable(name);
    ItemIndex added = change.newIndex(before);
    long now = change.stream() == null ? clock.micros() : StreamSwitch.moment(router, before);
    DynamoTable after = call.tables().alter(before, it -> change.applyTo(it, now));
    IndexService indexes = new IndexService(router);
    if (added != null) {
      indexes.create(
          name, requireNonNull(change.created()).name(), IndexDefinition.of(added), null);
    } else if (change.deleted() != null) {
      indexes.drop(name, change.deleted());
    }
    return described(
        "TableDescription", Tables.of(router.directory().catalog(), after.datastore()), "ACTIVE");
  }

  private JsonNode delete(DynamoCall call) {
    DynamoTable table = call.freshTable(nameIn(call.input()));
    TableSchema.checkDroppable(table.datastore());
    JsonNode answer = described("TableDescription", table, "DELETING");
    new DatastoreService(router).drop(table.datastore());
    return answer;
  }

  private JsonNode list(DynamoCall call) {
    Input in = call.input();
    String after = requireNonNullElse(in.name("ExclusiveStartTableName"), "");
    long limit = requireNonNullElse(in.integer("Limit", 1, MAX_LISTED), (long) MAX_LISTED);
    in.check();
    List<String> names =
        call.tables().names().stream()
            .filter(it -> it.compareTo(after) > 0 && call.grant().covers(it))
            .toList();
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    names.stream().limit(limit).forEach(answer.putArray("TableNames")::add);
    return names.size() > limit
        ? answer.put("LastEvaluatedTableName", names.get((int) limit - 1))
        : answer;
  }

  private JsonNode described(String member, DynamoTable table, String status) {
    return JsonFields.MAPPER
        .createObjectNode()
        .set(member, TableDescription.of(table, status, TableSizes.of(router, table)));
  }
}
