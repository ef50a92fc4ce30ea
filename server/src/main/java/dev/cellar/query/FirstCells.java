package dev.cellar.query;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellVersion;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;

/**
 * The first cells that come, up to a page.
 *
 * @param limit 0 to stop before the first
 * @param maxBytes it ends before it passes this size
 * @param atLeastOne whether its first cell may be of any size
 * @param inOrder whether the cells of a later range must wait for those of an earlier one
 */
@JsonTypeName("FirstCells")
record FirstCells(Projection select, int limit, long maxBytes, boolean atLeastOne, boolean inOrder)
    implements Reduction {
  @Override
  public Page start() {
    return new Page();
  }

  /** The cells so far. */
  final class Page implements Reducer {
    private final List<CellVersion> cells = new ArrayList<>();
    private long bytes;
    private boolean full;

    @Override
    public boolean add(CellVersion cell) {
      CellVersion shown = cells.size() < limit ? select.apply(cell) : null;
      full |=
          shown == null || (bytes + shown.weight() > maxBytes && !(atLeastOne && cells.isEmpty()));
      if (shown != null && !full) {
        take(shown);
      }
      return !full;
    }

    @Override
    public void addAll(List<CellVersion> page) {
      page.forEach(cell -> take(select.apply(cell)));
    }

    @Override
    public int room() {
      if (limit == 0) {
        return 1; // It has yet to find the cell to stop before.
      }
      return full || bytes > maxBytes / 2 ? 0 : limit - cells.size();
    }

    @Override
    public Reduction share(int lane, int lanes) {
      int takers = inOrder ? 1 : Math.min(lanes, room());
      int cells = lane < takers ? (room() + lane) / takers : 0;
      return new FirstCells(select, cells, (maxBytes - bytes) / takers, lane == 0, inOrder);
    }

    @Override
    public Partial partial() {
      return new Partial(
          cells.stream().map(it -> new TopCells.Ranked(Bytes.EMPTY, it)).toList(), null, List.of());
    }

    @Override
    public void merge(Partial partial) {
      partial.cells().forEach(it -> take(it.cell()));
    }

    private void take(CellVersion cell) {
      cells.add(cell);
      bytes += cell.weight();
    }
  }
}
