package dev.cellar.cells;

import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.model.RequestId;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The options of a write, read alike from headers and from a batch. */
public final class WriteParameters {
  private WriteParameters() {}

  public static long ttl(Optional<String> text) {
    return JsonFields.ttl(text);
  }

  static @Nullable RequestId id(Optional<String> key, Optional<String> id) {
    return RequestId.given(key, id);
  }

  public static @Nullable RequestId id(Request request) {
    return id(request.header("Idempotency-Key"), request.header("Cellar-Request-Id"));
  }
}
