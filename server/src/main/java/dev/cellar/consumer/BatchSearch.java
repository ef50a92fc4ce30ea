package dev.cellar.consumer;

import dev.cellar.feed.FeedService;
import dev.cellar.feed.ShownChanges;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a bounded part of a partition for a {@link BatchChoice}. */
final class BatchSearch {
  private static final int MAX_PAGES = 16;
  private static final int LEAST_ROWS = 64;
  private static final int MOST_ROWS = 1024;
  private static final long MAX_READ_BYTES = 4 * FeedService.PAGE_BYTES;

  /** Beyond these, lanes are cheaper to find in the partition's own order than by their keys. */
  private static final int MAX_LANES_BY_KEY = 128;

  private static final int MAX_ROWS_BY_KEY = 2000;

  /** {@code changes} is what the consumer gets. */
  record Found(BatchChoice.Pass pass, ShownChanges changes) {}

  private final GroupReader reader;
  private final GroupSettings settings;
  private final long frontier;
  private final int max;
  private final BatchChoice choice;
  private boolean byKey = true;

  BatchSearch(GroupReader reader, GroupProgress progress, GroupDescriptor group, int max) {
    this.reader = reader;
    this.max = max;
    settings = group.settings();
    frontier = progress.frontier();
    long room = GroupNotes.laneRoom(reader.partition().notes(), group.name());
    choice =
        new BatchChoice(
            progress,
            new BatchChoice.Limits(max, FeedService.PAGE_BYTES, settings.maxAttempts(), room),
            reader.wanted(settings),
            reader.queue() ? QueueCells::cameDue : _ -> false);
  }

  Found run() {
    Delays delays = Delays.of(reader.partition());
    long through = 0;
    long bytes = 0;
    boolean sparse = false;
    for (int pages = 0; pages < MAX_PAGES && bytes < MAX_READ_BYTES; pages++) {
      long after = delays.skip(choice.resumeAfter(through));
      int had = choice.taken().size();
      int rows = Math.clamp(Math.max(max - had, (long) LEAST_ROWS << pages), 1, MOST_ROWS);
      PartitionChanges page = sparse && after < frontier ? ofLanes(after) : null;
      if (page == null) {
        page =
            PartitionChanges.page(
                reader.view(),
                reader.datastore(),
                reader.partition(),
                after,
                rows,
                FeedService.PAGE_BYTES);
      }
      for (CellVersion cell : page.cells()) {
        if (!choice.show(cell)) {
          return found(cell.position() - 1, false);
        }
        bytes += cell.loaded() ? cell.weight() : 0;
      }
      // A group can be rewound to a time that has yet to come, and its lanes must still end.
      through = page.complete() ? Math.max(page.through(), frontier) : page.through();
      if (page.complete() || choice.isFull()) {
        return found(through, page.complete());
      }
      sparse = 8 * (choice.taken().size() - had) < rows;
    }
    return found(through, false);
  }

  /**
   * What the ready lanes owe after a position, found by their keys. So a lane does not read what
   * waits behind other keys. Null if that would cost more than reading on.
   */
  private @Nullable PartitionChanges ofLanes(long after) {
    List<KeyLane> lanes = choice.readyAfter(after);
    if (!byKey
        || lanes.size() > MAX_LANES_BY_KEY
        || lanes.stream().anyMatch(it -> it.message() != 0)) {
      return null;
    }
    PartitionChanges page =
        reader.view().query(reader.datastore(), cells -> ofLanes(cells, lanes, after));
    byKey = page != null;
    return page;
  }

  private @Nullable PartitionChanges ofLanes(CellReader cells, List<KeyLane> lanes, long after)
      throws SQLException {
    List<CellVersion> found = new ArrayList<>();
    long end = frontier;
    int left = MAX_ROWS_BY_KEY;
    for (KeyLane lane : lanes) {
      KeyRange keys = KeyRange.of(new TokenRange(lane.token(), lane.token().successor()));
      KeyLane.Replay replay = lane.replay();
      if (replay != null && replay.through() > after) {
        keys = KeyRange.row(lane.token(), replay.row());
        end = Math.min(end, replay.through());
      }
      List<CellVersion> versions = cells.outline(keys, null, left);
      left -= versions.size();
      if (left == 0) {
        return null;
      }
      found.addAll(versions);
    }
    long through = end;
    found.removeIf(cell -> cell.position() <= after || cell.position() > through);
    found.sort(Comparator.comparingLong(CellVersion::position));
    return new PartitionChanges(found, through, false);
  }

  private Found found(long through, boolean complete) {
    List<CellVersion> taken = choice.taken();
    List<CellVersion> loaded =
        taken.stream().allMatch(CellVersion::loaded)
            ? taken
            : reader
                .view()
                .query(reader.datastore(), cells -> cells.loadUpTo(taken, Long.MAX_VALUE));
    ShownChanges changes =
        reader.deliverable(new PartitionChanges(loaded, through, complete).shown(), settings);
    return new Found(choice.pass(changes.through(), changes.cells()), changes);
  }
}
