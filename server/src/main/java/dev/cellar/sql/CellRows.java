package dev.cellar.sql;

import dev.cellar.model.CellVersion;
import java.util.ArrayList;
import java.util.List;

/**
 * Versions to insert into one {@link CellTable}, whose bodies are loaded. They are grouped as they
 * are added.
 */
public final class CellRows {
  private final PartitionGroups<CellVersion> partitions = new PartitionGroups<>();
  private final List<CellVersion> chunked = new ArrayList<>();
  private boolean fresh = true;

  public void add(CellVersion cell) {
    partitions.add(cell.partition(), cell);
    if (cell.size() > CellTable.INLINE_BYTES) {
      chunked.add(cell);
    }
    fresh &=
        cell.version() == 1
            && cell.expires() == 0
            && cell.lifetimeSource().code() == 0
            && cell.time() == cell.position()
            && cell.replaces() == 0;
  }

  /** MySQL is quicker when rows follow each other into one page. */
  List<CellVersion> byPartition() {
    List<CellVersion> all = new ArrayList<>();
    partitions.groups().forEach(all::addAll);
    return all;
  }

  /** Those whose bodies go to the chunks. */
  List<CellVersion> chunked() {
    return chunked;
  }

  /** Whether all are first versions that never expire, as in a load. */
  boolean fresh() {
    return fresh;
  }
}
