package dev.cellar.client;

import dev.cellar.api.Limits;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Utf8;
import dev.cellar.client.internal.engine.OperationRequest;
import dev.cellar.client.internal.engine.StepRequest;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One part of a transaction: an {@link Operation#in operation in a datastore}, or a message. */
public final class TransactionStep {
  final StepRequest request;

  private TransactionStep(StepRequest request) {
    this.request = request;
  }

  /** Sends a message to a queue. {@code key} is null for none. */
  public static TransactionStep send(String queue, @Nullable String key, Json body) {
    return send(queue, key, body, Duration.ZERO);
  }

  /** The same, but hidden until so long after the commit, which can be 30 days at most. */
  public static TransactionStep send(
      String queue, @Nullable String key, Json body, Duration delay) {
    return new TransactionStep(
        new StepRequest.Send(
            name("a queue's name", queue), key, body, MessageQueue.delayText(delay)));
  }

  static TransactionStep of(String datastore, OperationRequest operation) {
    if (operation.options().idempotencyKey() != null) {
      throw AttemptFailure.invalid("an idempotency key belongs to the whole transaction");
    }
    return new TransactionStep(
        new StepRequest.OnCell(name("a datastore's name", datastore), operation));
  }

  private static String name(String what, String name) {
    return Utf8.requireKey(what, name, Limits.MAX_KEY_BYTES);
  }
}
