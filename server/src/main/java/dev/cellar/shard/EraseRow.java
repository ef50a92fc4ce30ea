package dev.cellar.shard;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.KeyRange;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Removes a row with all its history. It is deleted first, and removed once the indexes have heard
 * of that. Consumer groups get a moment to hear of it too, but cannot hold an erasure back.
 */
public record EraseRow(long datastore, Bytes token, Bytes row) implements Message<EraseRow.Erased> {
  /** The notes of indexers start with this. */
  public static final String INDEX_NOTES = "index/";

  /** The note with the time of a partition's last erasure, which its purge mark may not show. */
  public static final String TRACE = "erased";

  private static final long GROUPS_MILLIS = 1000;
  private static final long INDEXES_MILLIS = 4000;

  /** How many versions this attempt removed. */
  public record Erased(long versions) {}

  Erased run(Replica replica) {
    if (!replica.read(Consistency.STRONG, view -> view.owner(datastore, token).settled())) {
      throw CellarException.unavailable(
          "the row's partition is moving; erase it once the move is over");
    }
    try {
      long last = deleteAll(replica);
      replica.await(state -> heard(state, "", last), Deadline.inMillis(GROUPS_MILLIS));
      if (!replica.await(
              state -> heard(state, INDEX_NOTES, last), Deadline.inMillis(INDEXES_MILLIS))
          || !heard(replica.state(), INDEX_NOTES, last)) {
        throw CellarException.unavailable("an index has yet to catch up");
      }
      long removed = removeThrough(replica, last);
      replica.store().flush();
      return new Erased(removed);
    } catch (CellarException e) {
      throw new CellarException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the row may be deleted without being erased, so erase it again: " + e.getMessage());
    }
  }

  /** Appends a tombstone to each column that has none on top. Returns the row's last position. */
  private long deleteAll(Replica replica) {
    long last = 0;
    for (KeyRange rest = KeyRange.row(token, row); ; ) {
      List<CellKey> keys = page(replica, rest, null).stream().map(Cell::key).distinct().toList();
      if (keys.isEmpty()) {
        return last;
      }
      last =
          Math.max(
              last,
              replica.submit(draft ->
                  keys.stream()
                      .mapToLong(key ->
                          draft
                              .head(datastore, key)
                              .map(head ->
                                  head.deleted()
                                      ? head
                                      : draft.append(datastore, key, head.version() + 1, null, 0))
                              .map(Cell::position)
                              .orElse(0L))
                      .max()
                      .orElseThrow()));
      rest = rest.past(keys.getLast(), false);
    }
  }

  private long removeThrough(Replica replica, long last) {
    long removed = 0;
    for (Cell after = null; ; ) {
      Part part = replica.state().owner(datastore, token, Consistency.STRONG);
      List<Cell> page = page(replica, KeyRange.row(token, row), after);
      if (page.isEmpty()) {
        return removed;
      }
      List<Cell> victims = page.stream().filter(cell -> cell.position() <= last).toList();
      replica.submit(new Removal(datastore, part, victims, 0));
      removed += victims.size();
      after = page.getLast();
    }
  }

  private List<Cell> page(Replica replica, KeyRange range, @Nullable Cell after) {
    return replica.read(
        Consistency.STRONG,
        view -> {
          view.owner(datastore, token);
          return view.query(datastore, reader -> reader.outline(range, after, Removal.MAX_VICTIMS));
        });
  }

  private boolean heard(ShardState state, String notePrefix, long position) {
    return state.owner(datastore, token, Consistency.STALE).notes().entrySet().stream()
        .allMatch(
            note -> !note.getKey().startsWith(notePrefix) || note.getValue().hold() >= position);
  }
}
