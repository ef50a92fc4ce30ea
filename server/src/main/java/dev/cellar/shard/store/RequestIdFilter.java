package dev.cellar.shard.store;

import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.util.BloomFilter;
import dev.cellar.util.Bytes;

/**
 * Tells that no record is held under a client's own request id, which spares nearly every write a
 * look-up.
 *
 * <p>Invariant: a record that the shard owns and holds for {@link RequestId.Lifetime#RETRY} is in
 * one of the two filters, or lapses by {@code blindUntil}.
 */
public final class RequestIdFilter {
  private static final int SCALE = 19;
  private static final long LIFETIME = RequestId.Lifetime.RETRY.micros();

  private record Filters(BloomFilter newer, BloomFilter older) {}

  private volatile Filters filters = new Filters(new BloomFilter(0), new BloomFilter(0));
  private volatile long blindUntil;
  private volatile long clock;
  private long newerLapses;
  private long olderLapses;

  /** Says that the database may hold records, up to this position, which never came by here. */
  void distrust(long position) {
    blindUntil = position == 0 ? blindUntil : Math.max(blindUntil, position + LIFETIME);
  }

  /** Takes an accepted record. One caller at a time, with {@link #advance}. */
  void add(RequestRecord request) {
    if (newerLapses == 0) {
      filters = new Filters(new BloomFilter(SCALE), filters.older);
    }
    newerLapses = Math.max(newerLapses, request.position() + LIFETIME);
    filters.newer.add(request.digest().leadingLong());
  }

  /** Takes the clock of an accepted batch, after its effects. No later decision is earlier. */
  void advance(long now) {
    clock = now;
    if (now >= olderLapses && (newerLapses != 0 || olderLapses != 0)) {
      filters = new Filters(new BloomFilter(0), filters.newer);
      olderLapses = newerLapses;
      newerLapses = 0;
    }
  }

  public boolean absent(Bytes digest) {
    boolean trusted = clock >= blindUntil;
    Filters both = filters;
    long hash = digest.leadingLong();
    return trusted && !both.newer.mayHave(hash) && !both.older.mayHave(hash);
  }
}
