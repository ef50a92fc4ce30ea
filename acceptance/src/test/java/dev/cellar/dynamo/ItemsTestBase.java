package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;
import software.amazon.awssdk.services.dynamodb.model.WriteRequest;

/** The keys and requests that the tests of items share. */
abstract class ItemsTestBase extends DynamoTestBase {
  static final Map<String, AttributeValue> A = Map.of("pk", s("a"));
  static final Map<String, AttributeValue> B = Map.of("pk", s("b"));
  static final String KEY = "'Key':{'pk':{'S':'a'}}";
  static final String ADD =
      KEY + ",'UpdateExpression':'ADD n :n','ExpressionAttributeValues':{':n':{'N':'1'}}";

  static TransactWriteItem add(String table, Map<String, AttributeValue> key) {
    return TransactWriteItem.builder()
        .update(it ->
            it.tableName(table)
                .key(key)
                .updateExpression("ADD n :n")
                .expressionAttributeValues(Map.of(":n", n(1))))
        .build();
  }

  static WriteRequest put(Map<String, AttributeValue> item) {
    return WriteRequest.builder().putRequest(it -> it.item(item)).build();
  }

  static Map<String, AttributeValue> item(String table, Map<String, AttributeValue> key) {
    return dynamo.getItem(it -> it.tableName(table).key(key)).item();
  }

  /** The type of the error that an attempt at a call gets, or "none". */
  static String attempt(String operation, String id, int number, String members) {
    return errorIn(attempt(http, operation, id, number, "0" + number, members));
  }

  /** A request as an SDK would send it under an id. Single quotes stand for double. */
  static JsonNode call(String operation, String table, String id, String members) {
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
