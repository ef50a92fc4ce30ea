package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.CancellationReason;
import software.amazon.awssdk.services.dynamodb.model.ItemResponse;
import software.amazon.awssdk.services.dynamodb.model.ReturnValuesOnConditionCheckFailure;
import software.amazon.awssdk.services.dynamodb.model.TransactGetItem;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;
import software.amazon.awssdk.services.dynamodb.model.TransactionCanceledException;

/** Transactions of items: their limits, tokens and reasons for cancelling. */
class TransactWritesTest extends ItemsTestBase {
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
}
