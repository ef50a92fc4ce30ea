package dev.cellar.client.internal.engine;

import dev.cellar.client.Json;
import dev.cellar.client.internal.RequestWriter;
import org.jspecify.annotations.Nullable;

/** One operation of a transaction, and its form on the wire. */
public sealed interface StepRequest {
  boolean writes();

  void writeTo(RequestWriter out);

  /** A get, a check or a write. */
  record OnCell(String datastore, OperationRequest operation) implements StepRequest {
    public CellAddress address() {
      return new CellAddress(datastore, operation.row(), operation.column());
    }

    @Override
    public boolean writes() {
      return operation.writes();
    }

    @Override
    public void writeTo(RequestWriter out) {
      operation.writeTo(out, datastore);
    }
  }

  /** A message for a queue. */
  record Send(String queue, @Nullable String key, Json body, @Nullable String delay)
      implements StepRequest {
    @Override
    public boolean writes() {
      return true;
    }

    @Override
    public void writeTo(RequestWriter out) {
      out.open('{')
          .field("op", "send")
          .field("queue", queue)
          .field("key", key)
          .field("delay", delay);
      out.field("body", body).close('}');
    }
  }
}
