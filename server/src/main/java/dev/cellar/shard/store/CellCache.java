package dev.cellar.shard.store;

import com.carrotsearch.hppc.IntArrayList;
import com.carrotsearch.hppc.LongIntHashMap;
import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import dev.cellar.util.Varints;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A cache of cells' latest versions, or of their having none. Entries are packed into large arrays,
 * so each takes about 60 bytes beside its key and body, and gives the garbage collector no work.
 *
 * <p>Each stripe appends to a ring of segments, and finds an entry by its key's hash. When the ring
 * is full the oldest segment is reused, keeping those of its entries that were read since they got
 * there. So a bulk load or a scan does not push out the cells that are in use. Nor do overwrites: a
 * segment with many replaced entries is reused before any other, and keeps all its others.
 */
final class CellCache {
  /** A version with a larger body is kept without it. */
  static final int MAX_BODY_BYTES = 64 << 10;

  private static final int SEGMENT_BITS = 18;
  private static final int SEGMENT_BYTES = 1 << SEGMENT_BITS;

  /** Keeps the hash table within a quarter of the segments' size, however small the entries. */
  private static final int SEGMENT_ENTRIES = 2048;

  private static final int TABLE_BYTES_AN_ENTRY = 32;

  /** With this much garbage in a segment, freeing a byte copies at most three. */
  private static final int GARBAGE_WORTH_COMPACTING = SEGMENT_BYTES / 4;

  /** Bounds the time that one put takes when every entry has been read. */
  private static final int MAX_COMPACTIONS = 8;

  /** An entry is its length, whether it was read, its key's hash, its key, and then its kind. */
  private static final int READ_MARK = Integer.BYTES;

  private static final int HASH = READ_MARK + 1;
  private static final int KEY = HASH + Long.BYTES;
  private static final byte NO_VERSION = 0;
  private static final byte VERSION = 1;
  private static final Hasher64 HASHER = Hashing.xxh3_64();

  private final Stripe[] stripes;

  CellCache(long capacity) {
    // A stripe's addresses are ints, so none may pass 2 GiB.
    stripes = new Stripe[(int) Math.max(16, capacity >> 30)];
    Arrays.setAll(stripes, _ -> new Stripe(capacity / stripes.length));
  }

  static long hash(CellRef ref) {
    long row = HASHER.hashBytesToLong(ref.key().row().array());
    long column = HASHER.hashBytesToLong(ref.key().column().array());
    return HASHER.hashLongLongLongToLong(ref.datastore(), row, column);
  }

  /** Null if the cache does not know, and empty if the cell has no version. */
  @SuppressWarnings("NullableOptional") // There are three answers, and this is the hottest path.
  @Nullable Optional<CellVersion> get(CellRef ref, long hash) {
    Stripe stripe = stripe(hash);
    synchronized (stripe) {
      ByteBuffer entry = stripe.find(ref, hash);
      return entry == null ? null : readVersion(entry, ref.key());
    }
  }

  boolean contains(CellRef ref, long hash) {
    Stripe stripe = stripe(hash);
    synchronized (stripe) {
      return stripe.find(ref, hash) != null;
    }
  }

  /** Does nothing unless the condition holds, which is tested atomically with the put. */
  void putIf(BooleanSupplier condition, CellRef ref, long hash, Optional<CellVersion> latest) {
    Stripe stripe = stripe(hash);
    synchronized (stripe) {
      if (condition.getAsBoolean()) {
        stripe.append(ref, hash, latest.orElse(null));
      }
    }
  }

  void forget(Predicate<CellRef> chosen) {
    for (Stripe stripe : stripes) {
      synchronized (stripe) {
        stripe.forget(chosen);
      }
    }
  }

  /** The memory that it has taken. */
  long bytes() {
    long bytes = 0;
    for (Stripe stripe : stripes) {
      synchronized (stripe) {
        bytes += stripe.bytes();
      }
    }
    return bytes;
  }

  private Stripe stripe(long hash) {
    return stripes[(int) (hash >>> 33) % stripes.length];
  }

  private static void write(ByteBuffer out, CellRef ref, @Nullable CellVersion cell) {
    Varints.put(out, ref.datastore());
    PackedVersions.put(out, ref.key());
    out.put(cell == null ? NO_VERSION : VERSION);
    if (cell != null) {
      PackedVersions.put(out, cell.size() > MAX_BODY_BYTES ? cell.withBody(null) : cell);
    }
  }

  private static int cachedBodyBytes(@Nullable CellVersion cell) {
    return cell == null || cell.body() == null || cell.size() > MAX_BODY_BYTES ? 0 : cell.size();
  }

  private static CellRef readKey(ByteBuffer in) {
    return new CellRef(Varints.number(in), PackedVersions.key(in));
  }

  private static Optional<CellVersion> readVersion(ByteBuffer in, CellKey key) {
    return in.get() == NO_VERSION ? Optional.empty() : Optional.of(PackedVersions.version(in, key));
  }

  /** Which of a reused segment's current entries stay in it. */
  private enum Survivors {
    ALL,
    READ,
    NONE
  }

  /** Guarded by its own monitor. An address is a segment's number and an offset in it. */
  private static final class Stripe {
    private final LongIntHashMap table = new LongIntHashMap();
    private final long capacity;

    /** A segment's entries end at its limit. */
    private final List<ByteBuffer> segments = new ArrayList<>();

    /** For each segment, the room that replaced and forgotten entries take. */
    private final IntArrayList garbage = new IntArrayList();

    private int oldest;
    private int head = -1;
    private int entriesInHead;

    Stripe(long capacity) {
      this.capacity = capacity;
    }

    long bytes() {
      return (long) segments.size() * SEGMENT_BYTES + (long) table.size() * TABLE_BYTES_AN_ENTRY;
    }

    void forget(Predicate<CellRef> chosen) {
      table.removeAll((_, address) -> {
        boolean gone = chosen.test(readKey(keyAt(address)));
        if (gone) {
          countAsGarbage(address);
        }
        return gone;
      });
    }

    private ByteBuffer keyAt(int address) {
      return segments.get(address >>> SEGMENT_BITS).position(address % SEGMENT_BYTES + KEY);
    }

    /** Marks the entry as read, and gives its segment, positioned after the key. */
    @Nullable ByteBuffer find(CellRef ref, long hash) {
      int address = table.getOrDefault(hash, -1);
      if (address < 0) {
        return null;
      }
      ByteBuffer in = keyAt(address);
      CellKey key = ref.key();
      boolean same =
          Varints.number(in) == ref.datastore()
              && skips(in, key.token())
              && skips(in, key.row())
              && skips(in, key.column());
      return same ? in.put(address % SEGMENT_BYTES + READ_MARK, (byte) 1) : null;
    }

    /** An entry with the same hash is lost, be it of this cell or of another. */
    void append(CellRef ref, long hash, @Nullable CellVersion cell) {
      int most =
          KEY + Varints.MAX_BYTES + 1 + PackedVersions.room(ref.key(), cachedBodyBytes(cell));
      for (int tries = 0; !headHasRoom(most); tries++) {
        advance(tries < MAX_COMPACTIONS);
      }
      ByteBuffer out = segments.get(head);
      int start = out.limit();
      write(out.limit(SEGMENT_BYTES).position(start + KEY), ref, cell);
      out.putInt(start, out.position() - start).put(start + READ_MARK, (byte) 0);
      out.putLong(start + HASH, hash).flip();
      int slot = table.indexOf(hash);
      if (table.indexExists(slot)) {
        countAsGarbage(table.indexReplace(slot, head << SEGMENT_BITS | start));
      } else {
        table.indexInsert(slot, hash, head << SEGMENT_BITS | start);
      }
      entriesInHead++;
    }

    private void countAsGarbage(int address) {
      int segment = address >>> SEGMENT_BITS;
      int length = segments.get(segment).getInt(address % SEGMENT_BYTES);
      garbage.set(
          segment, garbage.get(segment) + Math.max(length, SEGMENT_BYTES / SEGMENT_ENTRIES));
    }

    private boolean headHasRoom(int bytes) {
      return head >= 0
          && entriesInHead < SEGMENT_ENTRIES
          && segments.get(head).limit() + bytes <= SEGMENT_BYTES;
    }

    /** Makes another segment the head: the one with most garbage, a new one, or the oldest. */
    private void advance(boolean mayKeep) {
      entriesInHead = 0;
      for (int segment = 0; segment < segments.size(); segment++) {
        head = garbage.get(segment) > garbage.get(head) ? segment : head;
      }
      if (mayKeep && head >= 0 && garbage.get(head) >= GARBAGE_WORTH_COMPACTING) {
        compactHead(Survivors.ALL);
      } else if (head < 0 || bytes() + SEGMENT_BYTES <= capacity) {
        head = segments.size();
        segments.add(ByteBuffer.allocate(SEGMENT_BYTES).limit(0));
        garbage.add(0);
      } else {
        head = oldest;
        compactHead(mayKeep ? Survivors.READ : Survivors.NONE);
      }
    }

    private void compactHead(Survivors survivors) {
      ByteBuffer segment = segments.get(head);
      int end = 0;
      for (int start = 0, length; start < segment.limit(); start += length) {
        length = segment.getInt(start);
        int slot = table.indexOf(segment.getLong(start + HASH));
        if (!table.indexExists(slot) || table.indexGet(slot) != (head << SEGMENT_BITS | start)) {
          continue; // It was replaced or forgotten.
        }
        boolean secondChance = survivors == Survivors.READ && segment.get(start + READ_MARK) != 0;
        if (secondChance || survivors == Survivors.ALL) {
          segment.put(end, segment, start, length);
          if (secondChance) {
            segment.put(end + READ_MARK, (byte) 0);
          }
          table.indexReplace(slot, head << SEGMENT_BITS | end);
          end += length;
          entriesInHead++;
        } else {
          table.indexRemove(slot);
        }
      }
      segment.limit(end);
      garbage.set(head, 0);
      if (head == oldest) {
        oldest = (oldest + 1) % segments.size();
      }
    }

    /** Whether these bytes come next, which it then passes. */
    @SuppressWarnings("ByteBufferBackingArray") // Segments are whole arrays.
    private static boolean skips(ByteBuffer in, Bytes expected) {
      int length = (int) Varints.number(in);
      int from = in.position();
      in.position(from + length);
      return Arrays.equals(in.array(), from, from + length, expected.array(), 0, expected.length());
    }
  }
}
