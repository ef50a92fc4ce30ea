package dev.cellar.dynamo;

import dev.cellar.feed.PartitionPage;
import dev.cellar.http.PageCursors;
import dev.cellar.item.DynamoException;
import dev.cellar.model.TokenRange;

/**
 * A reader's place in a shard of a stream. It names no node, so it outlasts moves and failovers.
 *
 * @param enabled tells the stream from the table's others
 * @param fromOldest whether it goes on at the oldest record that is still kept after {@code after}
 * @param issued when it was given out, by the clock of the partition's shard
 */
public record ShardIterator(
    String table,
    long datastore,
    long enabled,
    long partition,
    TokenRange range,
    long after,
    boolean fromOldest,
    long issued) {
  private static final long LIFETIME_MICROS = 15 * 60_000_000L;

  static ShardIterator of(
      TableStream stream, StreamShard shard, long after, boolean fromOldest, long now) {
    DynamoTable table = stream.table();
    return new ShardIterator(
        table.name(),
        table.datastore().id(),
        stream.spec().enabled(),
        shard.partition(),
        shard.range(),
        after,
        fromOldest,
        now);
  }

  static ShardIterator parse(String text) {
    ShardIterator iterator = PageCursors.decode("ShardIterator", text, ShardIterator.class);
    if (!iterator.wellFormed()) {
      throw DynamoException.validation("Invalid ShardIterator");
    }
    return iterator;
  }

  String text() {
    return PageCursors.encode(this);
  }

  boolean isOf(TableStream stream) {
    return stream.table().datastore().id() == datastore && stream.spec().enabled() == enabled;
  }

  ShardIterator past(PartitionPage page) {
    return new ShardIterator(
        table, datastore, enabled, partition, range, page.through(), false, page.clock());
  }

  void checkNotExpired(long now) {
    if (now - issued > LIFETIME_MICROS) {
      throw new DynamoException(
          "ExpiredIteratorException",
          "Iterator expired. It was created more than 15 minutes ago; get a new one.");
    }
  }

  private boolean wellFormed() {
    return range.contains(range.from());
  }
}
