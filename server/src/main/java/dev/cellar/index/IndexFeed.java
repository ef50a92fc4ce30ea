package dev.cellar.index;

import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * How far one index has got in the base partitions of this node's shard. Any thread may use it.
 *
 * <p>Invariant: a cursor advances only after the entries up to it are committed. Cursors are
 * themselves committed a little later, so a successor repeats some writes, which do no harm.
 */
final class IndexFeed {
  final String noteName;
  final EntryMaker maker;

  /** How many queries are waiting for it to catch up. */
  final AtomicInteger waiting = new AtomicInteger();

  volatile IndexDescriptor index;

  /** Whether its last write failed. */
  volatile boolean heldUp;

  private final Map<Long, IndexCursor> reached = new ConcurrentHashMap<>();

  IndexFeed(IndexDescriptor index) {
    this.index = index;
    noteName = IndexCursor.noteName(index);
    maker = new EntryMaker(index.definition(), index.base().settings());
  }

  /** Whether it keeps pace with the writes, and so can share an {@link Indexer}. */
  boolean steady() {
    return index.ready() && !heldUp;
  }

  IndexCursor cursor(PartitionState partition) {
    IndexCursor own = reached.get(partition.id());
    PartitionNote note = partition.notes().get(noteName);
    return own != null && note != null && own.through() >= note.hold()
        ? own
        : IndexCursor.of(partition, noteName);
  }

  /** The same as the cursor's, without decoding a note. */
  long through(PartitionState partition) {
    IndexCursor own = reached.get(partition.id());
    PartitionNote note = partition.notes().get(noteName);
    return note == null ? 0 : Math.max(note.hold(), own == null ? 0 : own.through());
  }

  void advance(long partition, IndexCursor cursor) {
    reached.merge(partition, cursor, (old, next) -> next.through() > old.through() ? next : old);
  }

  /** Forgets the partitions that have split or left. */
  void retain(Set<Long> partitions) {
    reached.keySet().retainAll(partitions);
  }

  /** Nothing is read from a partition before its hold is committed. */
  boolean unheld(PartitionState partition) {
    return !partition.notes().containsKey(noteName);
  }

  boolean unsaved(PartitionState partition) {
    PartitionNote note = partition.notes().get(noteName);
    return note == null || through(partition) > note.hold();
  }

  boolean behind(PartitionState partition) {
    return through(partition) < partition.extent().lastPosition();
  }
}
