package dev.cellar.client.internal.engine;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.Json;
import dev.cellar.client.Written;
import dev.cellar.client.internal.OperationAnswer;
import org.jspecify.annotations.Nullable;

/**
 * How one operation ended. All are null for a get that found nothing, and for a check that held.
 */
public record OperationResult(
    @Nullable Written written,
    @Nullable Cell cell,
    @Nullable CellarException error,
    @Nullable Json body,
    @Nullable String messageId) {
  static OperationResult of(OperationAnswer success) {
    return new OperationResult(success.written(), success.cell(), null, success.body(), null);
  }

  static OperationResult failed(CellarException error) {
    return new OperationResult(null, null, error, null, null);
  }

  static OperationResult sent(String messageId) {
    return new OperationResult(null, null, null, null, messageId);
  }
}
