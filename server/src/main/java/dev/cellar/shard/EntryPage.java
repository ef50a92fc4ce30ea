package dev.cellar.shard;

import dev.cellar.model.IndexEntry;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.state.Effect;
import dev.cellar.sql.EntryTable;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The first live or dead rows of a range of an index, as the leader's database has them so far. It
 * serves the jobs that walk a whole partition.
 *
 * @param covered the part of the range that it has all of
 * @param rest what is left of the range, or null
 */
public record EntryPage(
    long index, boolean dead, List<IndexEntry> entries, KeyRange covered, @Nullable KeyRange rest) {
  private static final int ROWS = 2000;

  public static EntryPage read(ShardReplica replica, long index, boolean dead, KeyRange range) {
    return replica.read(ReadConsistency.STRONG, view -> read(view, index, dead, range));
  }

  public static EntryPage read(ReadView view, long index, boolean dead, KeyRange range) {
    EntryTable table = view.state().datastore(index).entries();
    List<IndexEntry> entries =
        view.query(index, it -> table.read(it.sql(), dead, range, false, ROWS));
    KeyRange rest = entries.size() < ROWS ? null : range.past(entries.getLast().key(), false);
    return new EntryPage(
        index, dead, entries, rest == null ? range : range.endingBefore(rest.from()), rest);
  }

  /** The effect that deletes those of them which have expired by a time, if any have. */
  public Optional<Effect.PurgeEntries> purge(long partition, long expiredBy) {
    List<IndexEntry> taken =
        entries.stream().filter(new EntryTable.Purge(dead, covered, expiredBy)::takes).toList();
    if (taken.isEmpty()) {
      return Optional.empty();
    }
    // The least time that takes them all, since readers of earlier moments are then refused.
    long last =
        expiredBy == EntryTable.Purge.ANY
            ? expiredBy
            : taken.stream().mapToLong(IndexEntry::expires).max().orElseThrow();
    long freed = taken.stream().mapToLong(IndexEntry::growth).sum();
    return Optional.of(
        new Effect.PurgeEntries(
            index, partition, new EntryTable.Purge(dead, covered, last), freed));
  }
}
