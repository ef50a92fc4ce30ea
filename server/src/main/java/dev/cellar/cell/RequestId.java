package dev.cellar.cell;

import com.dynatrace.hash4j.hashing.Hashing;
import java.util.UUID;
import java.util.random.RandomGenerator;

/** Makes a write safe to send again. It is scoped to one cell. */
public record RequestId(String text, Lifetime lifetime) {
  public static final int MAX_LENGTH = 255;

  /** How long the first result is remembered. */
  public enum Lifetime {
    /** For the ids that clients and routers make for their own retries. */
    RETRY(300),
    /** For a user's {@code Idempotency-Key}. */
    DAY(86_400);

    private final int seconds;

    Lifetime(int seconds) {
      this.seconds = seconds;
    }

    public int seconds() {
      return seconds;
    }

    public long micros() {
      return seconds * 1_000_000L;
    }
  }

  /** {@code name} is the header or field to blame for a bad id. */
  public static RequestId checked(String name, String text, Lifetime lifetime) {
    if (text.isEmpty() || text.length() > MAX_LENGTH) {
      throw CellarException.badRequest("%s must be 1 to %d characters".formatted(name, MAX_LENGTH));
    }
    return new RequestId(text, lifetime);
  }

  public static RequestId random(RandomGenerator random) {
    return new RequestId(new UUID(random.nextLong(), random.nextLong()).toString(), Lifetime.RETRY);
  }

  /** Sixteen bytes that stand for this id on one cell. Stored data depends on them. */
  public Bytes digest(long datastore, CellKey key) {
    return Bytes.wrap(
        Hashing.xxh3_128()
            .hashStream()
            .putLong(datastore)
            .putByteArray(key.row().array())
            .putByteArray(key.column().array())
            .putString(text)
            .get()
            .toByteArray());
  }
}
