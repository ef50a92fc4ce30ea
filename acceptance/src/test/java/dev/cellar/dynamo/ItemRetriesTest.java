package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.dynamodb.model.ParameterizedStatement;
import software.amazon.awssdk.services.dynamodb.model.ProjectionType;

/** A call that an SDK sends again applies once, and is not refused for what came after it. */
class ItemRetriesTest extends ItemsTestBase {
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

  /** The error of a batch of one statement, or else of that statement. */
  private static String statementError(String id, int number, String members) {
    JsonNode answer = attempt(http, "BatchExecuteStatement", id, number, "0" + number, members);
    return answer.at("/Responses/0/Error/Code").asText(errorIn(answer));
  }
}
