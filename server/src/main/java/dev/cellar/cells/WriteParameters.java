package dev.cellar.cells;

import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.model.RequestId;
import dev.cellar.util.Durations;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The options of a write, read alike from headers and from a batch. */
public final class WriteParameters {
  private WriteParameters() {}

  public static long ttl(Optional<String> text) {
    long micros = text.map(it -> Durations.parseMicros("ttl", it)).orElse(0L);
    if (text.isPresent() && micros == 0) {
      throw ProblemException.badRequest("ttl must be above zero");
    }
    return micros;
  }

  /** A user's key wins, since it covers the client's retries too. */
  static @Nullable RequestId id(Optional<String> idempotencyKey, Optional<String> requestId) {
    return idempotencyKey
        .map(key -> RequestId.checked("an idempotency key", key, RequestId.Lifetime.DAY))
        .or(() ->
            requestId.map(id -> RequestId.checked("a request id", id, RequestId.Lifetime.RETRY)))
        .orElse(null);
  }

  public static @Nullable RequestId id(Request request) {
    return id(request.header("Idempotency-Key"), request.header("Cellar-Request-Id"));
  }
}
