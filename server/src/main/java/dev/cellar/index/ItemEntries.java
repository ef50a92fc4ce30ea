package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.error.ProblemException;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.ItemKey;
import dev.cellar.item.KeyText;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.IndexEntry;
import dev.cellar.sql.EntryTable;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The entry that an item has in an {@link ItemIndex}. Stored data depends on it.
 *
 * <p>Its token is a hash of the index's partition key, and its row is the whole sort key. Its
 * column is the cell's address: the length of the row, the row, and the column. Its body is what
 * the index projects, unless that is everything or too long. Where the address is too long, the
 * column is a digest of it, and the body is the address.
 */
public record ItemEntries(ItemIndex index) {
  /** No address starts so, since no row is that long. */
  private static final byte DIGESTED = (byte) 0xff;

  /** Null if the item lacks one of the index's keys, or has a value that cannot be one. */
  @Nullable CellKey key(CellVersion live) {
    ItemKey indexed = index.keys().coveredKey(JsonSlice.of(requireNonNull(live.body())));
    return indexed == null ? null : key(indexed, live.key());
  }

  /** The entry of a cell that has these values of the index's keys. */
  public static CellKey key(ItemKey indexed, CellKey cell) {
    AttributeValue sort = indexed.sort();
    return new CellKey(
        token(indexed.partition()),
        sort == null ? EntryLayout.ROW_START : row(sort),
        reference(cell));
  }

  public static Bytes token(AttributeValue partitionKey) {
    return DatastoreSettings.hash(row(partitionKey));
  }

  /** Rows order as their values do. They need not be text, so the longest binary value fits. */
  public static Bytes row(AttributeValue sortKey) {
    return sortKey instanceof AttributeValue.Bin(var bytes) ? bytes : KeyText.column(sortKey);
  }

  /** The first row past all whose values begin with this one, or null if there is none. */
  public static @Nullable Bytes rowAfterPrefix(AttributeValue prefix) {
    return KeyText.columnAfterPrefix(prefix) == null ? null : SortKeys.above(row(prefix));
  }

  /** The column of a cell's entry. */
  static Bytes reference(CellKey cell) {
    Bytes address = address(cell);
    if (address.length() <= EntryTable.MAX_PART_BYTES) {
      return address;
    }
    byte[] digest = Sha256.newDigest().digest(address.array());
    return Bytes.wrap(ByteBuffer.allocate(1 + digest.length).put(DIGESTED).put(digest).array());
  }

  Bytes body(CellVersion live) {
    Bytes address = address(live.key());
    if (address.length() > EntryTable.MAX_PART_BYTES) {
      return address;
    }
    Bytes shown =
        index.included() == null ? Bytes.EMPTY : index.project(requireNonNull(live.body()));
    return shown.length() <= EntryMaker.MAX_EXCERPT_BYTES ? shown : Bytes.EMPTY;
  }

  /**
   * The cell that an entry points to. A dead one with a digest has lost that, so the read must
   * begin again at a later moment, when the entry no longer counts.
   */
  static CellKey target(IndexEntry entry) {
    Bytes address = digested(entry) ? entry.body() : entry.key().column();
    if (address == null) {
      throw ProblemException.refused(
          "an item with very long keys changed while the index was read");
    }
    byte[] bytes = address.array();
    int rowEnd = Short.BYTES + ByteBuffer.wrap(bytes).getShort();
    Bytes row = Bytes.wrap(Arrays.copyOfRange(bytes, Short.BYTES, rowEnd));
    Bytes column = Bytes.wrap(Arrays.copyOfRange(bytes, rowEnd, bytes.length));
    return new CellKey(DatastoreSettings.hash(row), row, column);
  }

  /** What the index projects of an entry's item, if the entry has that. */
  static @Nullable Bytes projected(IndexEntry entry) {
    Bytes body = entry.body();
    return body == null || body.length() == 0 || digested(entry) ? null : body;
  }

  private static boolean digested(IndexEntry entry) {
    return entry.key().column().array()[0] == DIGESTED;
  }

  private static Bytes address(CellKey cell) {
    return Bytes.wrap(
        ByteBuffer.allocate(Short.BYTES + cell.row().length() + cell.column().length())
            .putShort((short) cell.row().length())
            .put(cell.row().array())
            .put(cell.column().array())
            .array());
  }
}
