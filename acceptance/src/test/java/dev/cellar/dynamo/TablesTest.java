package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Http;
import java.util.List;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.dynamodb.model.BillingMode;
import software.amazon.awssdk.services.dynamodb.model.GlobalSecondaryIndex;
import software.amazon.awssdk.services.dynamodb.model.IndexStatus;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.ProvisionedThroughput;
import software.amazon.awssdk.services.dynamodb.model.TableDescription;
import software.amazon.awssdk.services.dynamodb.model.TableStatus;
import software.amazon.awssdk.services.dynamodb.model.Tag;
import software.amazon.awssdk.services.dynamodb.model.UpdateTableRequest;

/** The front of DynamoDB's API, and the operations on tables. */
class TablesTest extends DynamoTestBase {
  static GlobalSecondaryIndex global(String name, ProjectionType shown, String... keys) {
    return GlobalSecondaryIndex.builder()
        .indexName(name)
        .keySchema(keySchema(keys))
        .projection(it -> it.projectionType(shown))
        .build();
  }

  private static TableDescription describe(String name) {
    return dynamo.describeTable(it -> it.tableName(name)).table();
  }

  private static Http.Reply raw(String operation, String body) {
    return http.post(
        "/",
        body,
        "X-Amz-Target",
        "DynamoDB_20120810." + operation,
        "Content-Type",
        "application/x-amz-json-1.0");
  }

  private static String error(Http.Reply reply, String type) {
    assertThat(reply.json().get("__type").asText()).endsWith("#" + type);
    CRC32 checksum = new CRC32();
    checksum.update(reply.body());
    assertThat(reply.header("x-amz-crc32")).isEqualTo(Long.toString(checksum.getValue()));
    assertThat(reply.header("x-amzn-RequestId")).isNotBlank();
    return reply.json().get("message").asText();
  }

  @Test
  void aTableIsActiveAtOnceWithItsIndexesAndGoneAtOnce() {
    String name =
        table(
            it -> it.globalSecondaryIndexes(global("byCity", ProjectionType.ALL, "city", "sk")),
            "pk:S",
            "sk:N",
            "city:B");
    TableDescription table = describe(name);
    assertThat(table.tableStatus()).isEqualTo(TableStatus.ACTIVE);
    assertThat(table.keySchema()).isEqualTo(keySchema("pk", "sk"));
    assertThat(table.attributeDefinitions()).isEqualTo(definitions("city:B", "pk:S", "sk:N"));
    assertThat(table.globalSecondaryIndexes().getFirst().indexStatus())
        .isEqualTo(IndexStatus.ACTIVE);
    assertThat(describe(table.tableArn()).tableId()).isEqualTo(table.tableId());
    refusal("ResourceInUseException", () -> table(it -> it.tableName(name), "other:S"));

    String second = table(it -> it.tableName(name + "b"), "pk:S");
    assertThat(dynamo.listTablesPaginator(it -> it.limit(1)).tableNames())
        .containsSequence(name, second);
    dynamo.deleteTable(it -> it.tableName(name));
    refusal("ResourceNotFoundException", () -> describe(name));
  }

  @Test
  void aPlainDatastoreIsNoTable() {
    cluster.create("plain", "{}");
    assertThat(dynamo.listTables().tableNames()).doesNotContain("plain");
    refusal("ResourceNotFoundException", () -> dynamo.deleteTable(it -> it.tableName("plain")));
    refusal("ResourceInUseException", () -> table(it -> it.tableName("plain"), "pk:S"));
    http.delete("/v1/datastores/plain").expect(204);
  }

  @Test
  void changesBillingAndProtection() {
    String name =
        table(
            it -> it.globalSecondaryIndexes(global("byA", ProjectionType.KEYS_ONLY, "a")),
            "pk:S",
            "sk:S",
            "a:N");
    ProvisionedThroughput five =
        ProvisionedThroughput.builder().readCapacityUnits(5L).writeCapacityUnits(5L).build();
    UpdateTableRequest provision =
        UpdateTableRequest.builder()
            .tableName(name)
            .billingMode(BillingMode.PROVISIONED)
            .provisionedThroughput(five)
            .build();
    assertThat(invalid(() -> dynamo.updateTable(provision))).contains("for index: byA");
    dynamo.updateTable(
        provision.copy(it ->
            it.globalSecondaryIndexUpdates(
                one -> one.update(index -> index.indexName("byA").provisionedThroughput(five)))));
    assertThat(describe(name).provisionedThroughput().readCapacityUnits()).isEqualTo(5);
    assertThat(invalid(() -> dynamo.updateTable(provision))).contains("will not change");

    dynamo.updateTable(it -> it.tableName(name).deletionProtectionEnabled(true));
    assertThat(invalid(() -> dynamo.deleteTable(it -> it.tableName(name)))).contains("protected");
    http.delete("/v1/datastores/" + name).problem(409, "refused");
    dynamo.updateTable(it -> it.tableName(name).deletionProtectionEnabled(false));
    assertThat(http.list("/v1/events?target=datastores/" + name, "events"))
        .extracting(it -> it.path("detail").asText() + ": " + it.path("outcome").asText())
        .contains(
            "DeleteTable " + name + ": failed",
            "UpdateTable " + name + " [DeletionProtectionEnabled]: done");
  }

  @Test
  void keepsWarmThroughput() {
    GlobalSecondaryIndex index =
        global("byA", ProjectionType.ALL, "a")
            .copy(it -> it.warmThroughput(warm -> warm.readUnitsPerSecond(13_000L)));
    String name =
        table(
            it ->
                it.globalSecondaryIndexes(index)
                    .warmThroughput(
                        warm -> warm.readUnitsPerSecond(12_000L).writeUnitsPerSecond(4000L)),
            "pk:S",
            "sk:S",
            "a:N");
    assertThat(
            describe(name)
                .globalSecondaryIndexes()
                .getFirst()
                .warmThroughput()
                .writeUnitsPerSecond())
        .isNull();
    dynamo.updateTable(
        it -> it.tableName(name).warmThroughput(warm -> warm.readUnitsPerSecond(15_000L)));
    dynamo.updateTable(it ->
        it.tableName(name)
            .globalSecondaryIndexUpdates(one ->
                one.update(change ->
                    change
                        .indexName("byA")
                        .warmThroughput(warm -> warm.writeUnitsPerSecond(5000L)))));
    var own = describe(name).warmThroughput();
    var ofIndex = describe(name).globalSecondaryIndexes().getFirst().warmThroughput();
    assertThat(
            List.of(
                own.readUnitsPerSecond(),
                own.writeUnitsPerSecond(),
                ofIndex.readUnitsPerSecond(),
                ofIndex.writeUnitsPerSecond()))
        .containsExactly(15_000L, 4000L, 13_000L, 5000L);
    assertThat(own.status()).isEqualTo(TableStatus.ACTIVE);
  }

  @Test
  void cellarsOwnApiCannotBreakATable() {
    String name = "_" + "Long.-".repeat(42) + "ab";
    table(
        it -> it.tableName(name).globalSecondaryIndexes(global(name, ProjectionType.ALL, "sk")),
        "pk:S",
        "sk:S");
    String path = "/v1/datastores/" + name;
    String put = "\"op\":\"put\",\"row\":\"r\",\"column\":\"c\",\"body\":1";
    http.put(Http.cell(name, "r", "c"), "{}").problem(400, "unsupported");
    http.delete(Http.cell(name, "r", "c")).problem(400, "unsupported");
    assertThat(http.post(path + "/batch", "{\"operations\":[{" + put + "}]}").text())
        .contains("only DynamoDB's API can write");
    http.post("/v1/transactions", "{\"operations\":[{\"datastore\":\"" + name + "\"," + put + "}]}")
        .problem(400, "unsupported");
    http.patch(path, "{\"ttl\":\"1h\"}").problem(400, "unsupported");
    http.patch(path, "{\"keepVersions\":1}").problem(400, "unsupported");
    http.patch(path, "{\"splitSize\":\"off\"}").ok();
    http.delete(path + "/indexes/" + name).problem(400, "unsupported");
    http.put(path + "/indexes/u", "{\"column\":\"c\",\"fields\":[\"a\"],\"unique\":true}")
        .problem(400, "unsupported");
    assertThat(http.get(path + "/indexes/" + name).ok().json().get("fields"))
        .hasToString("[\"sk\"]");
    assertThat(http.list(path + "/rows", "cells")).isEmpty();
    assertThat(describe(name).globalSecondaryIndexes()).hasSize(1);
    http.put("/v1/datastores/_plain", "{}").problem(400, "bad-request");
  }

  @Test
  void keepsTags() {
    Tag team = Tag.builder().key("team").value("a").build();
    Tag stage = Tag.builder().key("stage").value("").build();
    String arn = describe(table(it -> it.tags(team), "pk:S")).tableArn();
    dynamo.tagResource(it -> it.resourceArn(arn).tags(stage));
    assertThat(dynamo.listTagsOfResource(it -> it.resourceArn(arn)).tags())
        .containsExactly(stage, team);
    dynamo.untagResource(it -> it.resourceArn(arn).tagKeys("team", "absent"));
    assertThat(dynamo.listTagsOfResource(it -> it.resourceArn(arn)).tags()).containsExactly(stage);
  }

  @Test
  void refusesBadRequestsInDynamoDbsShape() {
    assertThat(error(raw("CreateBackup", "{}").expect(400), "UnknownOperationException"))
        .contains("CreateBackup");
    for (String body : List.of("", "{", "[]", "{} x", "{\"Limit\":\"1\"}", "{\"Limit\":1.5}")) {
      error(raw("ListTables", body).expect(400), "SerializationException");
    }
    assertThat(error(raw("PutItem", " ".repeat((16 << 20) + 1)).expect(400), "ValidationException"))
        .contains("at most");
    error(
        http.post("/", "{}", "X-Amz-Target", "DynamoDB_20120810.ListTables", "Origin", "http://x"),
        "AccessDeniedException");
    assertThat(http.get("/metrics").text()).contains("route=\"/#ListTables\"");
    assertThat(error(raw("ListTables", "{\"Colour\":1}"), "ValidationException"))
        .isEqualTo("Cellar does not support the parameter 'Colour'");
    assertThat(invalid(() -> dynamo.listTables(it -> it.limit(0).exclusiveStartTableName("ab"))))
        .isEqualTo(
            "2 validation errors detected: Value 'ab' at 'exclusiveStartTableName' failed to"
                + " satisfy constraint: Member must have length greater than or equal to 3; Value"
                + " '0' at 'limit' failed to satisfy constraint: Member must have value greater"
                + " than or equal to 1");
    assertThat(invalid(() -> table("pk:S", "sk:S", "unused:N"))).contains("does not exactly match");
  }
}
