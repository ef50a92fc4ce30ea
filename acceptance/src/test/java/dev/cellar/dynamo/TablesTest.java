package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.Http;
import java.util.List;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.dynamodb.model.GlobalSecondaryIndex;
import software.amazon.awssdk.services.dynamodb.model.IndexStatus;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;
import software.amazon.awssdk.services.dynamodb.model.TableDescription;
import software.amazon.awssdk.services.dynamodb.model.TableStatus;
import software.amazon.awssdk.services.dynamodb.model.Tag;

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
    assertThat(error(raw("ListTables", "{\"Colour\":1}"), "ValidationException"))
        .isEqualTo("Cellar does not support the parameter Colour");
    assertThat(invalid(() -> dynamo.listTables(it -> it.limit(0).exclusiveStartTableName("ab"))))
        .isEqualTo(
            "2 validation errors detected: Value 'ab' at 'exclusiveStartTableName' failed to"
                + " satisfy constraint: Member must have length greater than or equal to 3; Value"
                + " '0' at 'limit' failed to satisfy constraint: Member must have value greater"
                + " than or equal to 1");
    assertThat(invalid(() -> table("pk:S", "sk:S", "unused:N"))).contains("does not exactly match");
  }
}
