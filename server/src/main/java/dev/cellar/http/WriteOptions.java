package dev.cellar.http;

import dev.cellar.cell.CellarException;
import dev.cellar.cell.Durations;
import dev.cellar.cell.RequestId;
import dev.cellar.shard.Condition;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The options of a write, read alike from headers and from a batch. */
final class WriteOptions {
  private static final Pattern ETAG = Pattern.compile("\"?([0-9]{1,18})\"?");

  private WriteOptions() {}

  static Condition condition(Optional<String> ifMatch, boolean ifAbsent) {
    if (ifMatch.isEmpty()) {
      return ifAbsent ? Condition.ABSENT : Condition.NONE;
    }
    if (ifAbsent) {
      throw CellarException.badRequest("a write cannot demand both a match and an absent cell");
    }
    if (ifMatch.get().equals("*")) {
      return Condition.PRESENT;
    }
    Matcher etag = ETAG.matcher(ifMatch.get());
    if (!etag.matches()) {
      throw CellarException.badRequest(
          "If-Match must be * or one ETag that Cellar gave, such as \"1700000000000000\"");
    }
    return Condition.at(Long.parseLong(etag.group(1)));
  }

  static long ttl(Optional<String> text) {
    long micros = text.map(it -> Durations.parseMicros("ttl", it)).orElse(0L);
    if (text.isPresent() && micros == 0) {
      throw CellarException.badRequest("ttl must be above zero");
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

  static @Nullable RequestId id(Request request) {
    return id(request.header("Idempotency-Key"), request.header("Cellar-Request-Id"));
  }
}
