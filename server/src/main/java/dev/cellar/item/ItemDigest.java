package dev.cellar.item;

import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.json.JsonCursor;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;

/** A hash of a stored item or value that disregards the order of members, as some SDKs do. */
public final class ItemDigest {
  private static final Hasher64 HASHER = Hashing.xxh3_64();

  private ItemDigest() {}

  /** Stored data depends on it. */
  public static long of(Bytes stored) {
    return of(stored.array(), new JsonCursor(JsonSlice.of(stored)));
  }

  /** Whether two stored items differ in nothing but that order. */
  public static boolean same(Bytes one, Bytes other) {
    return one.equals(other)
        || (one.length() == other.length()
            && of(one) == of(other)
            && StoredForm.readItem(JsonSlice.of(one))
                .equals(StoredForm.readItem(JsonSlice.of(other))));
  }

  private static long of(byte[] text, JsonCursor cursor) {
    boolean map = cursor.atObject();
    if (!map && !cursor.atArray()) {
      return hash(text, cursor.value());
    }
    long digest = map ? 1 : 2;
    cursor.enter();
    while (cursor.next()) {
      if (map) {
        cursor.passName();
        digest += HASHER.hashLongLongToLong(hash(text, cursor.name()), of(text, cursor));
      } else {
        digest = HASHER.hashLongLongToLong(digest, of(text, cursor));
      }
    }
    return digest;
  }

  private static long hash(byte[] text, JsonSlice part) {
    return HASHER.hashBytesToLong(text, part.from(), part.length());
  }
}
