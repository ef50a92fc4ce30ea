package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.BatchStatementRequest;
import software.amazon.awssdk.services.dynamodb.model.GlobalSecondaryIndex;
import software.amazon.awssdk.services.dynamodb.model.ItemResponse;
import software.amazon.awssdk.services.dynamodb.model.ParameterizedStatement;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;

class PartiQlTest extends DynamoTestBase {
  private String table;

  @Test
  void aSelectPagesThroughItsPartitionsInOrder() {
    GlobalSecondaryIndex index =
        GlobalSecondaryIndex.builder()
            .indexName("byCity")
            .keySchema(keySchema("city"))
            .projection(it -> it.projectionType(ProjectionType.ALL))
            .build();
    table = table(it -> it.globalSecondaryIndexes(index), "pk:S", "sk:N", "city:S");
    for (int i = 0; i < 9; i++) {
      run(
          "INSERT INTO $ VALUE {'pk':?, 'sk':?, 'city':?, 'm':{'l':[?]}}",
          s("p" + i / 3),
          n(i),
          s("c" + i % 2),
          n(i));
    }
    assertThat(
            pages(
                "SELECT sk FROM $ WHERE pk IN ['p0','p2'] AND sk <> 7 ORDER BY pk DESC, sk DESC",
                "sk"))
        .containsExactly("8", "6", "2", "1", "0");
    assertThat(
            pages(
                "SELECT m.l[0] FROM $ WHERE (pk = 'p1' OR 'p0' = pk) AND sk BETWEEN 2 AND 4",
                "l[0]"))
        .containsExactly("2", "3", "4");
    assertThat(pages("SELECT * FROM $ WHERE pk = 'p0' OR sk > 7", "sk"))
        .containsExactlyInAnyOrder("0", "1", "2", "8");
    cluster
        .eventually()
        .untilAsserted(() ->
            assertThat(pages("SELECT sk FROM $.byCity WHERE city = 'c1'", "sk"))
                .containsExactlyInAnyOrder("1", "3", "5", "7"));
    assertThat(invalid(() -> run("SELECT * FROM $ ORDER BY sk"))).contains("Must have WHERE");
    String token =
        dynamo.executeStatement(it -> it.statement(text("SELECT * FROM $")).limit(1)).nextToken();
    invalid(() ->
        dynamo.executeStatement(
            it -> it.statement(text("SELECT * FROM $ WHERE sk > 1")).nextToken(token)));
  }

  @Test
  void writesNameOneItemAndHeedTheRestOfTheirWhere() {
    table = table("pk:S");
    refusal("ConditionalCheckFailedException", () -> run("UPDATE $ SET n = 1 WHERE pk = 'a'"));
    assertThat(run("DELETE FROM $ WHERE pk = 'a' AND n = 1")).isEmpty();
    run("INSERT INTO $ VALUE {'pk':'a', 'n':1}");
    refusal("DuplicateItemException", () -> run("INSERT INTO $ VALUE {'pk':'a'}"));
    assertThat(run("UPDATE $ SET n = n + 1 WHERE pk = 'a' RETURNING MODIFIED NEW *"))
        .containsExactly(Map.of("n", n(2)));
    refusal("ConditionalCheckFailedException", () -> run("DELETE FROM $ WHERE pk = 'a' AND n = 1"));
    assertThat(invalid(() -> run("DELETE FROM $ WHERE pk = 'a' OR n = 2")))
        .contains("mandatory equality");
    assertThat(run("DELETE FROM $ WHERE pk = 'a' RETURNING ALL OLD *"))
        .containsExactly(Map.of("pk", s("a"), "n", n(2)));
  }

  @Test
  void statementsOfABatchFailAloneAndThoseOfATransactionTogether() {
    table = table("pk:S");
    run("INSERT INTO $ VALUE {'pk':'a'}");
    List<BatchStatementRequest> batch =
        Stream.of(
                "INSERT INTO $ VALUE {'pk':'a'}",
                "nonsense",
                "INSERT INTO $ VALUE {'pk':'b'}",
                "DELETE FROM gone WHERE pk = 1")
            .map(it -> BatchStatementRequest.builder().statement(text(it)).build())
            .toList();
    assertThat(dynamo.batchExecuteStatement(it -> it.statements(batch)).responses())
        .extracting(it -> it.error() == null ? "" : it.error().codeAsString())
        .containsExactly("DuplicateItem", "ValidationError", "", "ResourceNotFound");
    String update = "UPDATE $ SET n = 1 WHERE pk = 'b'";
    assertThat(
            refusal(
                "TransactionCanceledException",
                () ->
                    transact(
                        update, "EXISTS(SELECT * FROM $ WHERE pk = 'a' AND n IS NOT MISSING)")))
        .endsWith("[None, ConditionalCheckFailed]");
    invalid(() -> transact(update, "SELECT * FROM $ WHERE pk = 'a'"));
    transact(update, "EXISTS(SELECT * FROM $ WHERE pk = 'a')");
    assertThat(
            transact("SELECT n FROM $ WHERE pk = 'b'", "SELECT * FROM $ WHERE pk = 'a' AND n = 1"))
        .extracting(ItemResponse::item)
        .containsExactly(Map.of("n", n(1)), Map.of());
  }

  private List<Map<String, AttributeValue>> run(String statement, AttributeValue... parameters) {
    return dynamo
        .executeStatement(it ->
            it.statement(text(statement))
                .parameters(parameters.length == 0 ? null : List.of(parameters)))
        .items();
  }

  private List<ItemResponse> transact(String... statements) {
    List<ParameterizedStatement> all =
        Stream.of(statements)
            .map(it -> ParameterizedStatement.builder().statement(text(it)).build())
            .toList();
    return dynamo.executeTransaction(it -> it.transactStatements(all)).responses();
  }

  /** The numbers in one column, read two items at a time. */
  private List<String> pages(String statement, String column) {
    List<String> numbers = new ArrayList<>();
    String next = null;
    do {
      String token = next;
      var page =
          dynamo.executeStatement(it -> it.statement(text(statement)).limit(2).nextToken(token));
      page.items().forEach(item -> numbers.add(item.get(column).n()));
      next = page.nextToken();
    } while (next != null);
    return numbers;
  }

  private String text(String statement) {
    return statement.replace("$", '"' + table + '"');
  }
}
