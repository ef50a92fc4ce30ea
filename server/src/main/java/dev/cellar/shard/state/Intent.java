package dev.cellar.shard.state;

import dev.cellar.model.Attempt;
import dev.cellar.model.CellKey;
import dev.cellar.model.Lifetime;
import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a transaction has prepared in one partition: its locks, and the finished versions that it
 * will write if it commits. It is part of the partition's state, and so follows splits and moves.
 *
 * @param prepared the position that it took. No other intent of the partition has the same, and the
 *     commit time is no earlier.
 */
public record Intent(Attempt attempt, long prepared, List<Lock> locks) {
  /**
   * A lock on a cell, which is shared if it has no writes.
   *
   * @param expires when the live version that the transaction saw expires, or 0
   */
  public record Lock(CellKey key, long expires, List<Write> writes) {
    public boolean exclusive() {
      return !writes.isEmpty();
    }

    /** Whether a reader would now find the cell gone, which the transaction did not. */
    public boolean lapsedAt(long now) {
      return expires != 0 && expires <= now;
    }
  }

  /**
   * A version to add.
   *
   * @param index the operation that made it
   * @param replaces as in {@code CellVersion}, when it was decided. That version may have expired
   *     and been purged by the commit.
   * @param body null for a tombstone
   * @param renewed whether its lifetime counts from the commit, and is not one that the cell had
   */
  public record Write(
      int index,
      long version,
      long replaces,
      @Nullable Bytes body,
      Lifetime lifetime,
      boolean renewed) {}

  /** The lock that it has on a cell, if any. */
  public @Nullable Lock lockOn(CellKey key) {
    for (Lock lock : locks) {
      if (lock.key.equals(key)) {
        return lock;
      }
    }
    return null;
  }

  public boolean writesIn(TokenRange tokens) {
    return locks.stream().anyMatch(lock -> lock.exclusive() && tokens.contains(lock.key.token()));
  }

  /** The part of it that goes with a piece of its partition. It may have no locks. */
  Intent within(TokenRange range) {
    return new Intent(
        attempt, prepared, locks.stream().filter(it -> range.contains(it.key.token())).toList());
  }

  /** Roughly its size in the log. */
  public long bytes() {
    long bytes = 256;
    for (Lock lock : locks) {
      bytes +=
          64L + lock.key.token().length() + lock.key.row().length() + lock.key.column().length();
      for (Write write : lock.writes) {
        bytes += 64L + (write.body == null ? 0 : write.body.length());
      }
    }
    return bytes;
  }
}
