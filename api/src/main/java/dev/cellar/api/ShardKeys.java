package dev.cellar.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dynatrace.hash4j.hashing.Hashing;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How a row key becomes a token, which decides the row's partition. Stored data depends on every
 * rule here, and the client routes by them.
 */
public final class ShardKeys {
  /** Keeps the unique key of a cells table within InnoDB's 3,072 bytes. */
  public static final int MAX_TOKEN_BYTES = 512;

  private ShardKeys() {}

  /**
   * The part of a row key that places it: all of it, or what precedes the first delimiter. Under
   * range partitioning it includes the delimiter, so that tokens sort as their rows do.
   */
  public static byte[] of(byte[] row, @Nullable String delimiter, boolean range) {
    if (delimiter != null) {
      byte[] mark = delimiter.getBytes(UTF_8);
      for (int at = 0; at + mark.length <= row.length; at++) {
        if (Arrays.equals(row, at, at + mark.length, mark, 0, mark.length)) {
          return Arrays.copyOf(row, range ? at + mark.length : at);
        }
      }
    }
    return row;
  }

  /**
   * A row's token: under range partitioning the start of its shard key, and else that key's hash.
   */
  public static byte[] token(byte[] row, @Nullable String delimiter, boolean range) {
    byte[] key = of(row, delimiter, range);
    return range ? Arrays.copyOf(key, Math.min(key.length, MAX_TOKEN_BYTES)) : hash(key);
  }

  /** XXH3, 64 bits, seed 0, most significant byte first. */
  public static byte[] hash(byte[] shardKey) {
    return ByteBuffer.allocate(Long.BYTES)
        .putLong(Hashing.xxh3_64().hashBytesToLong(shardKey))
        .array();
  }
}
