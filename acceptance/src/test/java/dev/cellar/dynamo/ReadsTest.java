package dev.cellar.dynamo;

import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.QueryRequest;
import software.amazon.awssdk.services.dynamodb.model.QueryResponse;
import software.amazon.awssdk.services.dynamodb.model.ReturnConsumedCapacity;
import software.amazon.awssdk.services.dynamodb.model.Select;

/** Query and Scan, on tables and their indexes. */
class ReadsTest extends DynamoTestBase {
  @Test
  void aPageEndsWithTheItemThatFillsOneMegabyte() {
    String name = table("pk:S", "sk:N");
    for (int i = 0; i < 5; i++) {
      Map<String, AttributeValue> item =
          Map.of("pk", s("p"), "sk", n(i), "text", s("x".repeat(300_000)));
      dynamo.putItem(it -> it.tableName(name).item(item));
    }
    QueryResponse page =
        dynamo.query(
            byPartition(name)
                .select(Select.COUNT)
                .returnConsumedCapacity(ReturnConsumedCapacity.TOTAL)
                .build());
    assertThat(page.count()).isEqualTo(4);
    assertThat(page.hasItems()).isFalse();
    assertThat(page.lastEvaluatedKey()).isEqualTo(Map.of("pk", s("p"), "sk", n(3)));
    assertThat(page.consumedCapacity().capacityUnits()).isEqualTo(146.5);
    Map<String, AttributeValue> foreign = Map.of("pk", s("q"), "sk", n(3));
    assertThat(invalid(() -> dynamo.query(byPartition(name).exclusiveStartKey(foreign).build())))
        .contains("outside query boundaries");
  }

  @Test
  void onlyALocalIndexFetchesWhatItDoesNotProject() {
    String name = indexed();
    QueryRequest local = byPartition(name).indexName("local").build();
    assertThat(dynamo.query(local.copy(it -> it.projectionExpression("more"))).items())
        .containsExactly(Map.of("more", s("m")));
    assertThat(
            invalid(() ->
                dynamo.scan(
                    it -> it.tableName(name).indexName("global").projectionExpression("more"))))
        .contains("does not project [more]");
    dynamo.updateTable(it ->
        it.tableName(name)
            .globalSecondaryIndexUpdates(one -> one.delete(index -> index.indexName("global"))));
    assertThat(invalid(() -> dynamo.scan(it -> it.tableName(name).indexName("global"))))
        .contains("does not have the specified index");
  }

  @Test
  void aFilterOnWhatAnIndexDoesNotProjectIsRefusedInAQueryAndMissesInAScan() {
    String name = indexed();
    String exists = "attribute_exists(more)";
    String fault = "Secondary index %s does not project one or more filter attributes: [more]";
    Map.of("local", "pk", "global", "a")
        .forEach((index, key) -> {
          AttributeValue value = key.equals("a") ? n(1) : s("p");
          QueryRequest query =
              QueryRequest.builder()
                  .tableName(name)
                  .indexName(index)
                  .keyConditionExpression(key + " = :k")
                  .expressionAttributeValues(Map.of(":k", value))
                  .filterExpression(exists)
                  .build();
          String select = "SELECT * FROM %s.\"%s\" WHERE more = 'm'".formatted(name, index);
          assertThat(invalid(() -> dynamo.query(query))).endsWith(fault.formatted(index));
          assertThat(
                  invalid(() ->
                      dynamo.executeStatement(
                          it -> it.statement(select + " AND " + key + " = ?").parameters(value))))
              .endsWith(fault.formatted(index));
          var scan =
              dynamo.scan(it -> it.tableName(name).indexName(index).filterExpression(exists));
          assertThat(List.of(scan.count(), scan.scannedCount())).containsExactly(0, 1);
          assertThat(dynamo.executeStatement(it -> it.statement(select)).items()).isEmpty();
        });
    assertThat(
            invalid(() ->
                dynamo.scan(it ->
                    it.tableName(name)
                        .indexName("local")
                        .select(Select.ALL_ATTRIBUTES)
                        .filterExpression(exists))))
        .endsWith(fault.formatted("local"));
  }

  @Test
  void cellarsOwnQueriesCoverEverySortKeyUnlessTheyNameAColumn() {
    String name = indexed();
    dynamo.putItem(it -> it.tableName(name).item(Map.of("pk", s("p"), "sk", s("BASE"))));
    String find = "/v1/datastores/" + name + "/find";
    assertThat(http.post(find, "{}").ok().json().get("cells")).hasSize(2);
    assertThat(http.post(find, "{\"column\":\"BASE\"}").ok().json().get("cells")).hasSize(1);
    assertThat(cellar("count", name, "--url", cluster.url()).ok().out().strip()).isEqualTo("2");
    for (String command : List.of("find", "export")) {
      assertThat(cellar(command, name, "a=1", "--url", cluster.url()).ok().out())
          .contains("\"sk\":\"k\"");
    }
  }

  @Test
  void halfASurrogatePairIsNoKeyOfAnIndex() {
    String name = table("pk:S");
    String put =
        """
        {"TableName":"%s","Item":{"pk":{"S":"old"},"g":{"S":"g"},"o":{"S":"%s"}}}\
        """
            .formatted(name, "\\ud800".repeat(1000));
    http.post("/", put, "X-Amz-Target", "DynamoDB_20120810.PutItem").ok();
    Map<String, AttributeValue> sound = Map.of("pk", s("new"), "g", s("g"), "o", s("o"));
    dynamo.putItem(it -> it.tableName(name).item(sound));
    dynamo.updateTable(it ->
        it.tableName(name)
            .attributeDefinitions(definitions("g:S", "o:S"))
            .globalSecondaryIndexUpdates(one ->
                one.create(index ->
                    index
                        .indexName("late")
                        .keySchema(keySchema("g", "o"))
                        .projection(shown -> shown.projectionType(ProjectionType.ALL)))));
    assertThat(http.post("/", put, "X-Amz-Target", "DynamoDB_20120810.PutItem").expect(400).text())
        .contains("not valid Unicode");
    awaitIndexes(name);
    assertThat(dynamo.scan(it -> it.tableName(name).indexName("late")).items())
        .containsExactly(sound);
  }

  @Test
  void anUpdateCannotCreateAnItemWhoseKeyIsTooLongForAnIndex() {
    String name =
        table(
            it ->
                it.globalSecondaryIndexes(
                    TablesTest.global("inverted", ProjectionType.ALL, "sk", "pk")),
            "pk:S",
            "sk:S");
    Map<String, AttributeValue> key = Map.of("pk", s("p".repeat(1025)), "sk", s("k"));
    assertThat(invalid(() -> dynamo.updateItem(it -> it.tableName(name).key(key))))
        .contains("Size limit exceeded for Index Key pk");
    dynamo.deleteItem(it -> it.tableName(name).key(key));
  }

  @Test
  void aTableHasHistoryErasureAndBackups(@TempDir Path folder) {
    String name = indexed();
    Map<String, AttributeValue> item = Map.of("pk", s("p"), "sk", s("k"), "a", n(2));
    dynamo.putItem(it -> it.tableName(name).item(item));
    assertThat(http.list(Http.cell(name, "p", "k") + "/history", "cells"))
        .extracting(it -> it.at("/body/a").asInt())
        .containsExactly(2, 1);
    assertThat(
            http.post("/v1/datastores/" + name + "/find", "{\"column\":\"*\",\"where\":{\"a\":2}}")
                .ok()
                .json()
                .get("cells"))
        .hasSize(1);
    Cluster.eventually().untilAsserted(() -> assertThat(described(name).itemCount()).isEqualTo(1));

    String copy = "_" + "c".repeat(254);
    cellar("backup", folder.toString(), "--url", cluster.url()).ok();
    cellar("restore", folder.toString(), "--datastore", name, "--as", copy, "--url", cluster.url())
        .ok();
    awaitIndexes(copy);
    assertThat(dynamo.query(byPartition(copy).indexName("local").build()).items())
        .containsExactly(item);
    http.post("/v1/datastores/" + copy + "/rows/p/erase", "").ok();
    assertThat(dynamo.scan(it -> it.tableName(copy).indexName("global")).items()).isEmpty();
    assertThat(dynamo.scan(it -> it.tableName(name).indexName("global")).items())
        .containsExactly(item);
    dynamo.deleteTable(it -> it.tableName(copy));
  }

  /** A table with one item, and two indexes that project only keys. */
  private String indexed() {
    String name =
        table(
            it ->
                it.localSecondaryIndexes(local ->
                        local
                            .indexName("local")
                            .keySchema(keySchema("pk", "a"))
                            .projection(shown -> shown.projectionType(ProjectionType.KEYS_ONLY)))
                    .globalSecondaryIndexes(
                        TablesTest.global("global", ProjectionType.KEYS_ONLY, "a")),
            "pk:S",
            "sk:S",
            "a:N");
    dynamo.putItem(it ->
        it.tableName(name).item(Map.of("pk", s("p"), "sk", s("k"), "a", n(1), "more", s("m"))));
    return name;
  }

  private static QueryRequest.Builder byPartition(String table) {
    return QueryRequest.builder()
        .tableName(table)
        .keyConditionExpression("pk = :p")
        .expressionAttributeValues(Map.of(":p", s("p")));
  }
}
