package dev.cellar.shard.cells;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Snapshot;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.scan.CellSink;
import dev.cellar.shard.scan.ScanPlace;
import dev.cellar.shard.scan.WalkRequest;
import dev.cellar.shard.scan.Walks;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads the live cells of a key range, as far as one shard has them.
 *
 * @param maxBytes the page ends before it passes this size, but never before its first cell
 */
@JsonTypeName("Scan")
public record Scan(WalkRequest walk, int limit, long maxBytes) implements Message.Query<Scan.Page> {
  public static final long PAGE_BYTES = 4 << 20;

  /** A page with this many cells is not worth another call. */
  public static final int ENOUGH_CELLS = 1000;

  /**
   * Such a page ends at this size. Larger arrays would each start a cycle of the garbage collector.
   */
  public static final long ENOUGH_BYTES = 1280 << 10;

  /** A page ends short once it has cost this many rows beyond twice its limit. */
  private static final int SPARE_ROWS = 2048;

  /** A page may come back short once it has cost this many calls. */
  private static final int MAX_STEPS = 64;

  /**
   * Some cells, and where the scan goes on. It may go on after no cells.
   *
   * @param rows how much was read for them
   */
  public record Page(
      List<CellVersion> cells, @Nullable ScanPlace next, Snapshot snapshot, int rows) {
    /** A page in key order, of a leaderless datastore. */
    public Page(List<CellVersion> cells, @Nullable KeyRange rest) {
      this(cells, rest == null ? null : ScanPlace.at(rest), Snapshot.LATEST, cells.size());
    }

    /** After a page in key order, what is left of the range, or null. */
    public @Nullable KeyRange rest() {
      return next == null ? null : next.rest();
    }
  }

  /** Reads on from a place, with room for so many cells and bytes. */
  public interface Step {
    Page read(ScanPlace place, Snapshot snapshot, int cells, long bytes);
  }

  /** Fills one page from several steps. Where most cells are deleted, it ends short. */
  public static Page gather(ScanPlace from, Snapshot wanted, int limit, Step step) {
    List<CellVersion> cells = new ArrayList<>();
    long bytes = 0;
    int rows = 0;
    Snapshot snapshot = wanted;
    ScanPlace place = from.rest().isEmpty() ? null : from;
    for (int call = 0;
        place != null
            && call < MAX_STEPS
            && cells.size() < Math.min(limit, ENOUGH_CELLS)
            && bytes < PAGE_BYTES / 2
            && rows < 2 * limit + SPARE_ROWS;
        call++) {
      Page page = step.read(place, snapshot, limit - cells.size(), PAGE_BYTES - bytes);
      if (call == 0 && page.cells.size() >= Math.min(limit, ENOUGH_CELLS)) {
        return page;
      }
      for (CellVersion cell : page.cells) {
        bytes += cell.weight();
      }
      cells.addAll(page.cells);
      rows += page.rows;
      place = page.next;
      snapshot = page.snapshot;
    }
    return new Page(cells, place, snapshot, rows);
  }

  public Page run(ShardReplica replica, Walks walks) {
    if (!walk.bulk()) {
      return read(replica, walks);
    }
    Page page = walks.readAhead().take(this, replica).orElseGet(() -> read(replica, walks));
    // If this step is a whole page, the next page begins with the same request at the next place.
    if (page.next != null && maxBytes == PAGE_BYTES && page.cells.size() >= ENOUGH_CELLS) {
      Scan next = new Scan(walk.at(page.next, page.snapshot), limit, maxBytes);
      walks.readAhead().begin(next, replica, () -> next.read(replica, walks));
    }
    return page;
  }

  private Page read(ShardReplica replica, Walks walks) {
    Walks.Step<Filler> step = walks.step(replica, walk, 2 * limit + SPARE_ROWS, Filler::new);
    return new Page(step.sink().cells, step.next(), step.snapshot(), step.rows());
  }

  private final class Filler implements CellSink {
    final List<CellVersion> cells = new ArrayList<>();
    long bytes;

    @Override
    public boolean offer(CellVersion cell, UnaryOperator<CellVersion> load) {
      if (cells.size() == limit || (bytes + cell.weight() > most() && !cells.isEmpty())) {
        return false;
      }
      bytes += cell.weight();
      return cells.add(load.apply(cell));
    }

    @Override
    public int appetite() {
      long fitting = cells.isEmpty() ? limit : 1 + (most() - bytes) * cells.size() / bytes;
      return Math.clamp(fitting, 0, limit - cells.size());
    }

    private long most() {
      return cells.size() < ENOUGH_CELLS ? maxBytes : Math.min(maxBytes, ENOUGH_BYTES);
    }
  }
}
