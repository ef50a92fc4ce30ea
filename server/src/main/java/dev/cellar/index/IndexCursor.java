package dev.cellar.index;

import dev.cellar.catalog.Catalog;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;

/**
 * How far an index has got in one base partition. It is kept as a {@link PartitionNote}, whose hold
 * makes purging keep each version until its successor is indexed.
 *
 * @param through every change up to this position is in the index
 * @param backfillEnd the partition's last position when the index first met it
 * @param share how much of the partition's bytes the backfill has read, from 0 to 1
 */
record IndexCursor(long through, long backfillEnd, double share) {

  private record Backfill(long end, double share) {}

  /** The name is for warnings. The id tells apart indexes that had the same name. */
  static String noteName(IndexDescriptor index) {
    return EraseRow.INDEX_NOTES + index.name() + "/" + index.id();
  }

  /** Whether a note is the cursor of an index that has been dropped. */
  static boolean orphaned(Catalog catalog, String noteName) {
    return noteName.startsWith(EraseRow.INDEX_NOTES)
        && IndexDescriptor.dropped(
            catalog, Long.parseLong(noteName.substring(noteName.lastIndexOf('/') + 1)));
  }

  /** The committed one, or else where to begin. */
  static IndexCursor of(PartitionState partition, String noteName) {
    PartitionNote note = partition.notes().get(noteName);
    if (note == null) {
      return new IndexCursor(0, partition.extent().lastPosition(), 0);
    }
    Backfill backfill = WireCodec.decode(note.value(), Backfill.class);
    return new IndexCursor(note.hold(), backfill.end, backfill.share);
  }

  PartitionNote note() {
    return new PartitionNote(through, WireCodec.encode(new Backfill(backfillEnd, share)));
  }

  boolean backfilling() {
    return through < backfillEnd;
  }

  IndexCursor advanced(long position, double moreShare) {
    return new IndexCursor(position, backfillEnd, Math.min(1, share + moreShare));
  }
}
