package dev.cellar.model;

import com.dynatrace.hash4j.hashing.HashStream128;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.api.Limits;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Bytes;
import java.util.Optional;
import java.util.UUID;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Makes a write safe to send again. It is scoped to one cell. */
public record RequestId(String text, Lifetime lifetime) {
  private static final int MAX_LENGTH = Limits.MAX_REQUEST_ID_LENGTH;

  /** Release 0.1.0 left this out of a key. Taken as a part of it, each delivery would write. */
  private static final Pattern OLD_ENDING = Pattern.compile(";refusals=[0-9]{1,9};run=[0-9A-Za-z]");

  /** A stream is larger than most writes, and one thread makes nearly all digests. */
  private static final ThreadLocal<HashStream128> DIGESTS =
      ThreadLocal.withInitial(Hashing.xxh3_128()::hashStream);

  /** How long the first result is remembered. */
  public enum Lifetime {
    /** For the ids that clients and routers make for their own retries. */
    RETRY(Limits.REQUEST_ID_SECONDS),
    /** For a user's {@code Idempotency-Key}. */
    DAY(86_400);

    private final int seconds;

    Lifetime(int seconds) {
      this.seconds = seconds;
    }

    /** Reads what {@link #seconds} stored. */
    public static Lifetime ofSeconds(int seconds) {
      return seconds == DAY.seconds ? DAY : RETRY;
    }

    public int seconds() {
      return seconds;
    }

    public long micros() {
      return seconds * 1_000_000L;
    }
  }

  /**
   * The id that a write came with, if any. A user's key wins, as it covers the client's retries.
   */
  public static @Nullable RequestId given(Optional<String> idempotencyKey, Optional<String> id) {
    return idempotencyKey
        .map(key -> checked("an idempotency key", key, Lifetime.DAY))
        .or(() -> id.map(text -> checked("a request id", text, Lifetime.RETRY)))
        .orElse(null);
  }

  /** {@code name} is the header or field to blame for a bad id. */
  private static RequestId checked(String name, String text, Lifetime lifetime) {
    if (text.isEmpty() || text.length() > MAX_LENGTH) {
      throw ProblemException.badRequest(
          "%s must be 1 to %d characters".formatted(name, MAX_LENGTH));
    }
    if (text.indexOf(';') >= 0 && OLD_ENDING.matcher(text).find()) {
      throw ProblemException.badRequest(
          name
              + " can no longer end with ;refusals=N;run=R: upgrade the Java client, or send a transaction with \"once\"");
    }
    return new RequestId(text, lifetime);
  }

  public static RequestId random(RandomGenerator random) {
    return new RequestId(new UUID(random.nextLong(), random.nextLong()).toString(), Lifetime.RETRY);
  }

  /** Sixteen bytes that stand for this id on one cell. Stored data depends on them. */
  public Bytes digest(long datastore, CellKey key) {
    return Bytes.wrap(
        DIGESTS
            .get()
            .reset()
            .putLong(datastore)
            .putByteArray(key.row().array())
            .putByteArray(key.column().array())
            .putString(text)
            .get()
            .toByteArray());
  }
}
