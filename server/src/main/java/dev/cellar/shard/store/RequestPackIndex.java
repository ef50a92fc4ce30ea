package dev.cellar.shard.store;

import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.sql.RequestPack;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;

/**
 * Tells which stored packs may hold a request's record. For about one new id in a thousand it names
 * a pack in vain, and it never leaves one out. It takes about 12 bytes for each record.
 *
 * <p>It is a series of hash tables, so that lapsed records go a whole table at a time.
 */
final class RequestPackIndex {
  private static final int LEAST_SLOTS = 1 << 12;
  private static final int MOST_SLOTS = 1 << 22;
  private static final int PACK_BITS = 0xffff;

  /** A slot has 16 bits of a digest, and then its pack's number, from 1. At most half are taken. */
  private static final class Table {
    final int[] slots;
    final List<RequestPack.Key> packs = new ArrayList<>();
    int size;
    long lastPosition;

    Table(int length) {
      slots = new int[length];
    }

    boolean hasRoomFor(RequestPack pack) {
      return packs.size() < PACK_BITS && size + pack.records().size() <= slots.length / 2;
    }

    int firstSlot(long hash) {
      return (int) (hash >>> 32) & (slots.length - 1);
    }

    int nextSlot(int slot) {
      return (slot + 1) & (slots.length - 1);
    }
  }

  private final List<Table> tables = new ArrayList<>();

  synchronized void add(RequestPack pack) {
    if (tables.isEmpty() || !tables.getLast().hasRoomFor(pack)) {
      // Each has room for up to half of all the others' records, so there are only a few.
      long records = tables.stream().mapToLong(table -> table.size).sum();
      tables.add(new Table(Math.clamp(Long.highestOneBit(records), LEAST_SLOTS, MOST_SLOTS)));
    }
    Table table = tables.getLast();
    table.packs.add(pack.key());
    table.size += pack.records().size();
    table.lastPosition = Math.max(table.lastPosition, pack.key().last());
    for (RequestRecord record : pack.records()) {
      long hash = record.digest().leadingLong();
      int slot = table.firstSlot(hash);
      while (table.slots[slot] != 0) {
        slot = table.nextSlot(slot);
      }
      table.slots[slot] = ((int) hash & ~PACK_BITS) | table.packs.size();
    }
  }

  synchronized List<RequestPack.Key> candidates(Bytes digest) {
    long hash = digest.leadingLong();
    List<RequestPack.Key> found = new ArrayList<>();
    for (Table table : tables) {
      for (int slot = table.firstSlot(hash); table.slots[slot] != 0; slot = table.nextSlot(slot)) {
        if (((table.slots[slot] ^ (int) hash) & ~PACK_BITS) == 0) {
          found.add(table.packs.get((table.slots[slot] & PACK_BITS) - 1));
        }
      }
    }
    return found;
  }

  /** Forgets records that have lapsed by a committed clock. */
  synchronized void advance(long clock) {
    tables.removeIf(table -> clock - table.lastPosition >= RequestId.Lifetime.RETRY.micros());
  }

  synchronized void clear() {
    tables.clear();
  }
}
