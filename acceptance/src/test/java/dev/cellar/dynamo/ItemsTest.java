package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Http;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.enhanced.dynamodb.DynamoDbEnhancedClient;
import software.amazon.awssdk.enhanced.dynamodb.DynamoDbTable;
import software.amazon.awssdk.enhanced.dynamodb.Key;
import software.amazon.awssdk.enhanced.dynamodb.TableSchema;
import software.amazon.awssdk.enhanced.dynamodb.extensions.annotations.DynamoDbVersionAttribute;
import software.amazon.awssdk.enhanced.dynamodb.mapper.annotations.DynamoDbBean;
import software.amazon.awssdk.enhanced.dynamodb.mapper.annotations.DynamoDbPartitionKey;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.CancellationReason;
import software.amazon.awssdk.services.dynamodb.model.ConditionalCheckFailedException;
import software.amazon.awssdk.services.dynamodb.model.ConsumedCapacity;
import software.amazon.awssdk.services.dynamodb.model.GlobalSecondaryIndex;
import software.amazon.awssdk.services.dynamodb.model.ItemResponse;
import software.amazon.awssdk.services.dynamodb.model.KeysAndAttributes;
import software.amazon.awssdk.services.dynamodb.model.ParameterizedStatement;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.ReturnConsumedCapacity;
import software.amazon.awssdk.services.dynamodb.model.ReturnValuesOnConditionCheckFailure;
import software.amazon.awssdk.services.dynamodb.model.TransactGetItem;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;
import software.amazon.awssdk.services.dynamodb.model.TransactionCanceledException;
import software.amazon.awssdk.services.dynamodb.model.WriteRequest;

/** Items alone, in batches and in transactions. */
public class ItemsTest extends DynamoTestBase {
  private static final Map<String, AttributeValue> A = Map.of("pk", s("a"));
  private static final Map<String, AttributeValue> B = Map.of("pk", s("b"));
  private static final String KEY = "'Key':{'pk':{'S':'a'}}";
  private static final String ADD =
      KEY + ",'UpdateExpression':'ADD n :n','ExpressionAttributeValues':{':n':{'N':'1'}}";

  /** A bean for the enhanced client, which locks optimistically by its version. */
  @DynamoDbBean
  public static class Trip {
    private String pk;
    private Set<String> tags;
    private Long version;

    @DynamoDbPartitionKey
    public String getPk() {
      return pk;
    }

    public void setPk(String pk) {
      this.pk = pk;
    }

    public Set<String> getTags() {
      return tags;
    }

    public void setTags(Set<String> tags) {
      this.tags = tags;
    }

    @DynamoDbVersionAttribute
    public Long getVersion() {
      return version;
    }

    public void setVersion(Long version) {
      this.version = version;
    }
  }

  @Test
  void theEnhancedClientLocksOptimistically() {
    String table = table("pk:S");
    DynamoDbTable<Trip> trips =
        DynamoDbEnhancedClient.builder()
            .dynamoDbClient(dynamo)
            .build()
            .table(table, TableSchema.fromBean(Trip.class));
    Trip trip = new Trip();
    trip.setPk("a");
    trips.putItem(trip);
    Trip read = trips.getItem(Key.builder().partitionValue("a").build());
    read.setTags(Set.of("y", "x"));
    assertThat(trips.updateItem(read).getVersion()).isEqualTo(2);
    assertThatThrownBy(() -> trips.updateItem(read))
        .isInstanceOf(ConditionalCheckFailedException.class);
    assertThat(http.get(Http.cell(table, "a", "BASE")).ok().json())
        .isEqualTo(Http.parse("{\"pk\":\"a\",\"version\":2,\"tags\":{\"$SS\":[\"x\",\"y\"]}}"));
  }

  @Test
  void concurrentUpdatesOfOneItemEachSeeTheirOwnResult() {
    String table = table("pk:S");
    List<Integer> counts = IntStream.rangeClosed(1, 40).boxed().toList();
    assertThat(
            Parallel.map(
                counts,
                _ ->
                    call("UpdateItem", table, "", ADD + ",'ReturnValues':'UPDATED_NEW'")
                        .at("/Attributes/n/N")
                        .asInt()))
        .containsExactlyInAnyOrderElementsOf(counts);
  }

  @Test
  void aRetryAppliesOnceAndGetsItsFirstAnswer() {
    String table = table("pk:S");
    String old = ADD + ",'ReturnValues':'ALL_OLD'";
    String now = ADD + ",'ReturnValues':'ALL_NEW'";
    String refused =
        KEY
            + ",'ConditionExpression':'n = :n','ExpressionAttributeValues':{':n':{'N':'4'}},'ReturnValuesOnConditionCheckFailure':'ALL_OLD'";
    for (int attempt = 0; attempt < 2; attempt++) {
      assertThat(call("UpdateItem", table, "first", old).has("Attributes")).isFalse();
      assertThat(call("UpdateItem", table, "second", old).at("/Attributes/n/N").asText())
          .isEqualTo("1");
      // Another request under the same id is no retry.
      assertThat(call("UpdateItem", table, "second", now).at("/Attributes/n/N").asText())
          .isEqualTo("3");
      assertThat(call("DeleteItem", table, "third", refused).at("/Item/n/N").asText())
          .isEqualTo("3");
      call("UpdateItem", table, "fourth", ADD);
    }
    assertThat(item(table, A)).containsEntry("n", n(4));
  }

  @Test
  void firstAttemptsOfDifferentSecondsAreDifferentCallsEvenUnderOneId() {
    String table = table("pk:S");
    String add = "'TableName':'" + table + "'," + ADD + ",'ReturnValues':'ALL_NEW'";
    List<Integer> counts = new ArrayList<>();
    for (String sent :
        List.of("a 1 00", "a 1 00", "a 2 01", "a 1 02", "a 1 02", "a 2 03", "b 2 05", "b 1 04")) {
      String[] parts = sent.split(" ", 3);
      counts.add(
          attempt(http, "UpdateItem", parts[0], Integer.parseInt(parts[1]), parts[2], add)
              .at("/Attributes/n/N")
              .asInt());
    }
    assertThat(counts).containsExactly(1, 1, 1, 2, 2, 2, 3, 3);

    String delete = "'TableName':'" + table + "','Key':{'pk':{'S':'b'}}";
    attempt(http, "DeleteItem", "c", 1, "00", delete);
    dynamo.putItem(it -> it.tableName(table).item(B));
    attempt(http, "DeleteItem", "c", 2, "01", delete);
    assertThat(item(table, B)).isEqualTo(B);
    attempt(http, "DeleteItem", "c", 1, "02", delete);
    assertThat(item(table, B)).isEmpty();
  }

  @Test
  void aRetryIsNotRefusedByAnIndexThatCameAfterItsWrite() {
    String table = table("pk:S");
    String put = "'TableName':'" + table + "','Item':{'pk':{'S':'%s'},'city':{'N':'1'}}";
    Map<String, String> requests =
        Map.of(
            "PutItem",
            put.formatted("a"),
            "TransactWriteItems",
            "'TransactItems':[{'Put':{" + put.formatted("b") + "}}]");
    String batch =
        "'RequestItems':{'%s':[{'PutRequest':{'Item':{'pk':{'S':'c'},'city':{'N':'1'}}}},{'PutRequest':{'Item':{'pk':{'S':'%%s'}}}}]}"
            .formatted(table);
    String statements =
        "'Statements':[{'Statement':'INSERT INTO %s VALUE ?','Parameters':[{'M':{'pk':{'S':'f'},'city':{'N':'1'}}}]}]"
            .formatted(table);
    requests.forEach((name, body) -> assertThat(attempt(name, "old", 1, body)).isEqualTo("none"));
    assertThat(statementError("old", 1, statements)).isEqualTo("none");
    assertThat(item(table, Map.of("pk", s("f")))).isNotEmpty();
    assertThat(attempt("BatchWriteItem", "old", 1, batch.formatted("d"))).isEqualTo("none");
    dynamo.updateTable(it ->
        it.tableName(table)
            .attributeDefinitions(definitions("city:S"))
            .globalSecondaryIndexUpdates(update ->
                update.create(index ->
                    index
                        .indexName("byCity")
                        .keySchema(keySchema("city"))
                        .projection(all -> all.projectionType(ProjectionType.ALL)))));

    requests.forEach((name, body) -> assertThat(attempt(name, "old", 2, body)).isEqualTo("none"));
    assertThat(attempt("BatchWriteItem", "old", 2, batch.formatted("d")))
        .isEqualTo("InternalServerError");
    assertThat(statementError("old", 2, statements)).isEqualTo("none");
    assertThat(statementError("new", 1, statements)).isEqualTo("ValidationError");
    assertThat(attempt("PutItem", "new", 2, put.formatted("e"))).isEqualTo("ValidationException");
    assertThat(attempt("TransactWriteItems", "new", 1, requests.get("TransactWriteItems")))
        .isEqualTo("TransactionCanceledException");
    assertThat(attempt("BatchWriteItem", "new", 1, batch.formatted("e")))
        .isEqualTo("ValidationException");
    assertThat(item(table, Map.of("pk", s("e")))).isEmpty();

    dynamo.deleteTable(it -> it.tableName(table));
    assertThat(statementError("old", 3, statements)).isEqualTo("InternalServerError");
    assertThat(statementError("late", 1, statements)).isEqualTo("ResourceNotFound");
  }

  @Test
  void aTransactionThatHasCommittedIsNotRefusedOnceOneOfItsTablesIsGone() {
    String kept = table("pk:S");
    String dropped = table("pk:S");
    Consumer<String> items =
        token ->
            dynamo.transactWriteItems(it ->
                it.clientRequestToken(kept + token).transactItems(add(kept, A), add(dropped, A)));
    List<ParameterizedStatement> inserts =
        Stream.of(kept, dropped)
            .map(it -> "INSERT INTO " + it + " VALUE {'pk': 'b'}")
            .map(it -> ParameterizedStatement.builder().statement(it).build())
            .toList();
    Runnable statements =
        () ->
            dynamo.executeTransaction(
                it -> it.clientRequestToken(dropped).transactStatements(inserts));
    items.accept("old");
    statements.run();
    dynamo.deleteTable(it -> it.tableName(dropped));

    refusal("InternalServerError", () -> items.accept("old"));
    refusal("InternalServerError", statements::run);
    refusal("ResourceNotFoundException", () -> items.accept("new"));
    assertThat(item(kept, A)).containsEntry("n", n(1));
  }

  @Test
  void aTransactionCannotMultiplyItsValuesWithoutBound() {
    String table = table("pk:S");
    List<TransactWriteItem> checks =
        IntStream.range(0, 5)
            .mapToObj(i ->
                TransactWriteItem.builder()
                    .conditionCheck(it ->
                        it.tableName(table)
                            .key(Map.of("pk", s("" + i)))
                            .conditionExpression("NOT v IN (" + ":v,".repeat(99) + ":v)")
                            .expressionAttributeValues(Map.of(":v", s("x".repeat(40_000)))))
                    .build())
            .toList();
    dynamo.transactWriteItems(it -> it.transactItems(checks.subList(0, 4)));
    assertThat(invalid(() -> dynamo.transactWriteItems(it -> it.transactItems(checks))))
        .contains("exceed 16 MB");
  }

  @Test
  void aWriteThatChangesNothingAddsNoVersionAndItsLateCopyUndoesNothing() {
    String table = table("pk:S");
    String same = "'Item':{'x':{'N':'1.0'},'pk':{'S':'a'}},'ReturnValues':'ALL_OLD'";
    call("DeleteItem", table, "delete", KEY);
    call("UpdateItem", table, "", KEY + ",'UpdateExpression':'REMOVE x'");
    call("PutItem", table, "", "'Item':{'pk':{'S':'a'},'x':{'N':'1'}}");
    call("PutItem", table, "", "'Item':{'x':{'N':'1'},'pk':{'S':'a'}}");
    JsonNode first = call("PutItem", table, "put", same);
    call("UpdateItem", table, "", ADD);
    assertThat(call("PutItem", table, "put", same)).isEqualTo(first).isNotEmpty();
    call("DeleteItem", table, "delete", KEY);
    assertThat(item(table, A)).containsEntry("n", n(1));
    assertThat(http.list(Http.cell(table, "a", "BASE") + "/history", "cells")).hasSize(2);
  }

  @Test
  void everyWriteStoresEscapedTextAsUtf8() {
    String table = table("pk:S");
    String value = "{'S':'\\u044f\\/'}";
    String set =
        "'Statement':'UPDATE " + table + " SET v = %s WHERE pk = ?','Parameters':[%s{'S':'a'}]";
    call("PutItem", table, "", "'Item':{'pk':{'S':'a'},'v':" + value + "}");
    dynamo.putItem(it -> it.tableName(table).item(Map.of("pk", s("a"), "v", s("я/"))));
    for (String update :
        List.of(
            "'UpdateExpression':'SET v = :v','ExpressionAttributeValues':{':v':" + value + "}",
            "'AttributeUpdates':{'v':{'Value':" + value + "}}")) {
      assertThat(call("UpdateItem", table, "", KEY + "," + update)).isEmpty();
    }
    for (String statement :
        List.of(set.formatted("?", value + ","), set.formatted("\\u0027\\u044f\\/\\u0027", ""))) {
      assertThat(attempt("ExecuteStatement", "", 1, statement)).isEqualTo("none");
    }
    assertThat(http.get(Http.cell(table, "a", "BASE")).ok().text()).contains("\"v\":\"я/\"");
    assertThat(http.list(Http.cell(table, "a", "BASE") + "/history", "cells")).hasSize(1);

    List<String> puts =
        IntStream.range(0, 5)
            .mapToObj(i ->
                "{'Put':{'TableName':'%s','Item':{'pk':{'S':'%d'},'v':{'S':'%s'}}}}"
                    .formatted(table, i, "\\u044f".repeat(150_000)))
            .toList();
    assertThat(attempt("TransactWriteItems", "", 1, "'TransactItems':" + puts)).isEqualTo("none");
  }

  @Test
  void theResultOfAnUpdateMustFitTheIndexesAndTheLimit() {
    String table = indexed();
    dynamo.putItem(it ->
        it.tableName(table).item(Map.of("pk", s("a"), "n", n(1), "big", s("x".repeat(300_000)))));
    assertThat(
            invalid(() ->
                dynamo.updateItem(
                    it -> it.tableName(table).key(A).updateExpression("SET city = n"))))
        .contains("Type mismatch for Index Key city Expected: S Actual: N IndexName: byCity");
    assertThat(
            invalid(() ->
                dynamo.updateItem(
                    it -> it.tableName(table).key(A).updateExpression("SET again = big"))))
        .isEqualTo("Item size to update has exceeded the maximum allowed size");
    assertThat(
            invalid(() ->
                dynamo.putItem(
                    it -> it.tableName(table).item(Map.of("pk", s("a"), "city", s(""))))))
        .contains("IndexKey: city");
    assertThat(item(table, A)).containsOnlyKeys("pk", "n", "big");
  }

  @Test
  void capacityCountsTheLargerItemAndEachEntry() {
    String table = indexed();
    dynamo.putItem(it ->
        it.tableName(table)
            .item(Map.of("pk", s("a"), "city", s("Pune"), "big", s("x".repeat(2500)))));
    ConsumedCapacity used =
        dynamo
            .putItem(it ->
                it.tableName(table)
                    .item(Map.of("pk", s("a"), "city", s("Goa")))
                    .returnConsumedCapacity(ReturnConsumedCapacity.INDEXES))
            .consumedCapacity();
    assertThat(
            List.of(
                used.capacityUnits(),
                used.table().capacityUnits(),
                used.globalSecondaryIndexes().get("byCity").capacityUnits()))
        .containsExactly(5.0, 3.0, 2.0);
  }

  @Test
  void aBadBatchWritesNothingAndAGoodOneSpansTables() {
    String one = table("pk:S");
    String two = table("pk:S");
    invalid(() ->
        dynamo.batchWriteItem(
            it -> it.requestItems(Map.of(one, List.of(put(A), put(Map.of("pk", n(1))))))));
    assertThat(item(one, A)).isEmpty();
    dynamo.batchWriteItem(
        it -> it.requestItems(Map.of(one, List.of(put(A)), two, List.of(put(B)))));
    KeysAndAttributes both = KeysAndAttributes.builder().keys(List.of(A, B)).build();
    assertThat(dynamo.batchGetItem(it -> it.requestItems(Map.of(one, both, two, both))).responses())
        .isEqualTo(Map.of(one, List.of(A), two, List.of(B)));
  }

  @Test
  void aBatchHandsBackTheKeysThatDoNotFitItsAnswer() {
    String table = table("pk:N");
    List<Map<String, AttributeValue>> keys =
        IntStream.range(0, 43).mapToObj(i -> Map.of("pk", n(i))).toList();
    Map<String, AttributeValue> big = Map.of(":big", s("x".repeat(400_000)));
    keys.forEach(key ->
        dynamo.updateItem(it ->
            it.tableName(table)
                .key(key)
                .updateExpression("SET big = :big")
                .expressionAttributeValues(big)));
    KeysAndAttributes all =
        KeysAndAttributes.builder().keys(keys).projectionExpression("big").build();
    var answer = dynamo.batchGetItem(it -> it.requestItems(Map.of(table, all)));
    assertThat(answer.responses().get(table).size()).isEqualTo(41);
    assertThat(answer.unprocessedKeys())
        .isEqualTo(Map.of(table, all.toBuilder().keys(keys.subList(41, 43)).build()));
  }

  @Test
  void aTransactionCommitsOnceUnderItsToken() {
    String table = table("pk:S");
    TransactWriteItem nothing =
        TransactWriteItem.builder().delete(it -> it.tableName(table).key(B)).build();
    for (int attempt = 0; attempt < 2; attempt++) {
      dynamo.transactWriteItems(
          it -> it.clientRequestToken(table).transactItems(nothing, add(table, A)));
    }
    refusal(
        "IdempotentParameterMismatchException",
        () ->
            dynamo.transactWriteItems(
                it -> it.clientRequestToken(table).transactItems(add(table, A))));
    List<TransactGetItem> gets =
        Stream.of(A, B)
            .map(key ->
                TransactGetItem.builder()
                    .get(it -> it.tableName(table).key(key).projectionExpression("n"))
                    .build())
            .toList();
    assertThat(dynamo.transactGetItems(it -> it.transactItems(gets)).responses())
        .extracting(ItemResponse::item)
        .containsExactly(Map.of("n", n(1)), Map.of());
  }

  @Test
  void aCanceledTransactionGivesEachItemsReason() {
    String table = table("pk:S");
    Map<String, AttributeValue> text = Map.of("pk", s("c"), "n", s("text"));
    Stream.of(B, text).forEach(item -> dynamo.putItem(it -> it.tableName(table).item(item)));
    TransactWriteItem check =
        TransactWriteItem.builder()
            .conditionCheck(it ->
                it.tableName(table)
                    .key(B)
                    .conditionExpression("attribute_exists(n)")
                    .returnValuesOnConditionCheckFailure(
                        ReturnValuesOnConditionCheckFailure.ALL_OLD))
            .build();
    for (int attempt = 0; attempt < 2; attempt++) {
      List<CancellationReason> reasons =
          catchThrowableOfType(
                  TransactionCanceledException.class,
                  () ->
                      dynamo.transactWriteItems(it ->
                          it.clientRequestToken(table)
                              .transactItems(
                                  add(table, A), check, add(table, Map.of("pk", s("c"))))))
              .cancellationReasons();
      assertThat(reasons)
          .extracting(CancellationReason::code)
          .containsExactly("None", "ConditionalCheckFailed", "ValidationError");
      assertThat(reasons.get(1).item()).isEqualTo(B);
    }
    assertThat(item(table, A)).isEmpty();
  }

  private String indexed() {
    GlobalSecondaryIndex index =
        GlobalSecondaryIndex.builder()
            .indexName("byCity")
            .keySchema(keySchema("city"))
            .projection(it -> it.projectionType(ProjectionType.KEYS_ONLY))
            .build();
    return table(
        it -> it.keySchema(keySchema("pk")).globalSecondaryIndexes(index), "pk:S", "city:S");
  }

  private static TransactWriteItem add(String table, Map<String, AttributeValue> key) {
    return TransactWriteItem.builder()
        .update(it ->
            it.tableName(table)
                .key(key)
                .updateExpression("ADD n :n")
                .expressionAttributeValues(Map.of(":n", n(1))))
        .build();
  }

  private static WriteRequest put(Map<String, AttributeValue> item) {
    return WriteRequest.builder().putRequest(it -> it.item(item)).build();
  }

  private static Map<String, AttributeValue> item(String table, Map<String, AttributeValue> key) {
    return dynamo.getItem(it -> it.tableName(table).key(key)).item();
  }

  /** The type of the error that an attempt at a call gets, or "none". */
  private static String attempt(String operation, String id, int number, String members) {
    return errorIn(attempt(http, operation, id, number, "0" + number, members));
  }

  /** The error of a batch of one statement, or else of that statement. */
  private static String statementError(String id, int number, String members) {
    JsonNode answer = attempt(http, "BatchExecuteStatement", id, number, "0" + number, members);
    return answer.at("/Responses/0/Error/Code").asText(errorIn(answer));
  }

  /** A request as an SDK would send it under an id. Single quotes stand for double. */
  private static JsonNode call(String operation, String table, String id, String members) {
    return http.post(
            "/",
            ("{'TableName':'" + table + "'," + members + "}").replace('\'', '"'),
            "X-Amz-Target",
            "DynamoDB_20120810." + operation,
            "Content-Type",
            "application/x-amz-json-1.0",
            "amz-sdk-invocation-id",
            id)
        .json();
  }
}
