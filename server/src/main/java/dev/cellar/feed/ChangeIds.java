package dev.cellar.feed;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.regex.Pattern;

/** Names that changes keep wherever they move. They sort by position. */
public final class ChangeIds {
  private static final Pattern FORM = Pattern.compile("[0-9]{16}-[0-9a-f]{16}");
  private static final byte[] DIGITS = Bytes.utf8("0123456789abcdef").array();

  /** Enough until the year 2286. */
  private static final int POSITION_DIGITS = 16;

  private static final int LENGTH = 2 * POSITION_DIGITS + 1;

  private final String datastore;
  private final HashStream64 hash = Hashing.xxh3_64().hashStream();

  /** Names many changes of one datastore, on one thread. */
  ChangeIds(String datastore) {
    this.datastore = datastore;
  }

  /** Two shards can give out the same position, but never to the same row. */
  Bytes of(Bytes row, long position) {
    long digest = hash.reset().putString(datastore).putByteArray(row.array()).getAsLong();
    byte[] id = new byte[LENGTH];
    long rest = position;
    for (int i = POSITION_DIGITS - 1; i >= 0; i--, rest /= 10, digest >>>= 4) {
      id[i] = DIGITS[(int) (rest % 10)];
      id[POSITION_DIGITS + 1 + i] = DIGITS[(int) (digest & 15)];
    }
    id[POSITION_DIGITS] = '-';
    return Bytes.wrap(id);
  }

  public static String of(String datastore, Bytes row, long position) {
    return new ChangeIds(datastore).of(row, position).text();
  }

  public static String of(String datastore, CellVersion cell) {
    return of(datastore, cell.key().row(), cell.position());
  }

  /** {@code name} is the parameter to blame for a bad value. */
  public static String checked(String name, String id) {
    if (!FORM.matcher(id).matches()) {
      throw ProblemException.badRequest(name + " must be the id of a change, unchanged");
    }
    return id;
  }

  public static long position(String id) {
    return Long.parseLong(id, 0, POSITION_DIGITS, 10);
  }
}
