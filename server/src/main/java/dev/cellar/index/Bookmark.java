package dev.cellar.index;

import dev.cellar.catalog.Catalog;
import dev.cellar.cell.Wire;
import dev.cellar.shard.EraseRow;
import dev.cellar.shard.Note;
import dev.cellar.shard.Part;

/**
 * How far an index has got in one base partition. It is kept as a {@link Note}, whose hold makes
 * purging keep each version until its successor is indexed.
 *
 * @param through every change up to this position is in the index
 * @param backfillEnd the partition's last position when the index first met it
 * @param share how much of the partition's bytes the backfill has read, from 0 to 1
 */
record Bookmark(long through, long backfillEnd, double share) {

  private record Backfill(long end, double share) {}

  /** The name is for warnings. The id tells apart indexes that had the same name. */
  static String noteName(Index index) {
    return EraseRow.INDEX_NOTES + index.name() + "/" + index.id();
  }

  /** Whether a note is the bookmark of an index that has been dropped. */
  static boolean orphaned(Catalog catalog, String noteName) {
    return noteName.startsWith(EraseRow.INDEX_NOTES)
        && Index.dropped(
            catalog, Long.parseLong(noteName.substring(noteName.lastIndexOf('/') + 1)));
  }

  /** The committed one, or else where to begin. */
  static Bookmark of(Part part, String noteName) {
    Note note = part.notes().get(noteName);
    if (note == null) {
      return new Bookmark(0, part.extent().lastPosition(), 0);
    }
    Backfill backfill = Wire.decode(note.value(), Backfill.class);
    return new Bookmark(note.hold(), backfill.end, backfill.share);
  }

  Note note() {
    return new Note(through, Wire.encode(new Backfill(backfillEnd, share)));
  }

  boolean backfilling() {
    return through < backfillEnd;
  }

  Bookmark advanced(long position, double moreShare) {
    return new Bookmark(position, backfillEnd, Math.min(1, share + moreShare));
  }
}
