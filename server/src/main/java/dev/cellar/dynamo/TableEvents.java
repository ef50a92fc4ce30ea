package dev.cellar.dynamo;

import static java.util.Objects.requireNonNullElse;

import dev.cellar.audit.AuditTrail;
import dev.cellar.audit.AuditedAction;
import dev.cellar.auth.Grant.Role;
import dev.cellar.error.ProblemException;
import dev.cellar.item.DynamoException;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/** Makes an event of each operation that takes an admin. It names parameters, and no values. */
final class TableEvents {
  private TableEvents() {}

  static DynamoOperation audited(DynamoOperation operation, AuditTrail trail) {
    return operation.role() == Role.ADMIN
        ? operation.handledBy(call -> record(operation, call, trail))
        : operation;
  }

  private static Bytes record(DynamoOperation operation, DynamoCall call, AuditTrail trail) {
    AtomicReference<DynamoException> refusal = new AtomicReference<>();
    try {
      return trail.record(
          call.http().caller(),
          describe(operation, call.input()),
          () -> {
            try {
              return operation.handler().apply(call);
            } catch (DynamoException e) {
              refusal.set(e);
              throw ProblemException.refused(e.message()); // The trail knows only these.
            }
          });
    } catch (ProblemException e) {
      throw requireNonNullElse(refusal.get(), e);
    }
  }

  private static AuditedAction describe(DynamoOperation operation, Input in) {
    String member = in.has("ResourceArn") ? "ResourceArn" : "TableName";
    String table = Arns.tableName(requireNonNullElse(in.string(member), ""));
    List<String> others = in.names().stream().filter(it -> !it.equals(member)).toList();
    String kind =
        switch (operation.name()) {
          case "CreateTable" -> "create";
          case "DeleteTable" -> "drop";
          default -> "settings";
        };
    return AuditedAction.of(
        kind,
        "datastores/" + table,
        operation.name() + " " + table + (others.isEmpty() ? "" : " " + others));
  }
}
