package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.Http;
import dev.cellar.util.Parallel;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.enhanced.dynamodb.DynamoDbEnhancedClient;
import software.amazon.awssdk.enhanced.dynamodb.DynamoDbTable;
import software.amazon.awssdk.enhanced.dynamodb.Key;
import software.amazon.awssdk.enhanced.dynamodb.TableSchema;
import software.amazon.awssdk.enhanced.dynamodb.extensions.annotations.DynamoDbVersionAttribute;
import software.amazon.awssdk.enhanced.dynamodb.mapper.annotations.DynamoDbBean;
import software.amazon.awssdk.enhanced.dynamodb.mapper.annotations.DynamoDbPartitionKey;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.ConditionalCheckFailedException;
import software.amazon.awssdk.services.dynamodb.model.ConsumedCapacity;
import software.amazon.awssdk.services.dynamodb.model.GlobalSecondaryIndex;
import software.amazon.awssdk.services.dynamodb.model.KeysAndAttributes;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.ReturnConsumedCapacity;

/** Items alone and in batches. */
public class ItemsTest extends ItemsTestBase {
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
}
