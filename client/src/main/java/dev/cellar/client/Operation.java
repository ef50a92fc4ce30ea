package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Utf8;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.OperationRequest.Kind;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One get, write or check, alone or in a batch. It is checked when it is made, and can be sent many
 * times.
 */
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

  private Operation(OperationRequest request) {
    this.request = request;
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

  public static Operation update(String row, String column, Update update) {
    return update(row, column, update, WriteOptions.NONE);
  }

  public static Operation update(String row, String column, Update update, WriteOptions options) {
    return new Operation(Kind.UPDATE, row, column, update.toJson(), options);
  }

  /**
   * In an atomic batch or a transaction, fails it unless the cell's live body matches. It writes
   * nothing.
   */
  public static Operation check(String row, String column, Where where) {
    return check(row, column, WriteOptions.NONE).where(where);
  }

  /** The same for {@code ifMatch}, {@code ifPresent} or {@code ifAbsent}. */
  public static Operation check(String row, String column, WriteOptions conditions) {
    return new Operation(Kind.CHECK, row, column, null, conditions);
  }

  public static Operation delete(String row, String column) {
    return delete(row, column, WriteOptions.NONE);
  }

  public static Operation delete(String row, String column, WriteOptions options) {
    return new Operation(Kind.DELETE, row, column, null, options);
  }

  /** Adds the condition that the cell's live body matches. An absent cell never does. */
  public Operation where(Where where) {
    if (request.kind() == Kind.GET) {
      throw AttemptFailure.invalid("a get takes no condition");
    }
    Json earlier = request.where();
    Where both = earlier == null ? where : Where.parse(earlier).and(where);
    return new Operation(request.with(both.toJson(), request.returnsBody()));
  }

  /** Asks for the new body, in {@link Result#body}. */
  public Operation returningBody() {
    if (request.body() == null) {
      throw AttemptFailure.invalid("only a put, a patch or an update has a new body to return");
    }
    return new Operation(request.with(request.where(), true));
  }

  /** This operation as a step of a {@linkplain CellarClient#transact(List) transaction}. */
  public TransactionStep in(String datastore) {
    return TransactionStep.of(datastore, request);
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
