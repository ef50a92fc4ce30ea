package dev.cellar.feed;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.HexFormat;
import java.util.regex.Pattern;

/** Names that changes keep wherever they move. They sort by position. */
public final class ChangeIds {
  private static final Pattern FORM = Pattern.compile("[0-9]{16}-[0-9a-f]{16}");
  private static final int POSITION_DIGITS = 16;

  private final String datastore;
  private final HashStream64 hash = Hashing.xxh3_64().hashStream();

  /** Names many changes of one datastore, on one thread. */
  ChangeIds(String datastore) {
    this.datastore = datastore;
  }

  /** Two shards can give out the same position, but never to the same row. */
  String of(Bytes row, long position) {
    hash.reset().putString(datastore).putByteArray(row.array());
    String digits = Long.toString(position);
    return "0".repeat(Math.max(0, POSITION_DIGITS - digits.length()))
        + digits
        + "-"
        + HexFormat.of().toHexDigits(hash.getAsLong());
  }

  public static String of(String datastore, Bytes row, long position) {
    return new ChangeIds(datastore).of(row, position);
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
