package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.client.internal.Utf8;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.OperationRequest.Kind;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One get or write of a batch. It is checked when it is made, and can be sent many times. */
public final class Operation {

  final OperationRequest request;

  private Operation(
      Kind kind, String row, String column, @Nullable Json body, WriteOptions options) {
    request =
        new OperationRequest(
            kind,
            Utf8.requireKey("a row key", row, Limits.MAX_KEY_BYTES),
            Utf8.requireKey("a column name", column, Limits.MAX_COLUMN_BYTES),
            body,
            options,
            null);
  }

  public static Operation get(String row, String column) {
    return new Operation(Kind.GET, row, column, null, WriteOptions.NONE);
  }

  public static Operation put(String row, String column, Json body) {
    return put(row, column, body, WriteOptions.NONE);
  }

  public static Operation put(String row, String column, Json body, WriteOptions options) {
    return new Operation(Kind.PUT, row, column, body, options);
  }

  public static Operation patch(String row, String column, Json patch) {
    return patch(row, column, patch, WriteOptions.NONE);
  }

  public static Operation patch(String row, String column, Json patch, WriteOptions options) {
    return new Operation(Kind.PATCH, row, column, patch, options);
  }

  public static Operation delete(String row, String column) {
    return delete(row, column, WriteOptions.NONE);
  }

  public static Operation delete(String row, String column, WriteOptions options) {
    return new Operation(Kind.DELETE, row, column, null, options);
  }

  public String row() {
    return request.row();
  }

  public String column() {
    return request.column();
  }

  static List<OperationRequest> requests(List<Operation> operations) {
    return operations.stream().map(operation -> operation.request).toList();
  }
}
