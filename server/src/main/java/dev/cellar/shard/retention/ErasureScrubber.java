package dev.cellar.shard.retention;

import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Database;
import dev.cellar.util.Deadline;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gets erased bytes out of the database's files: at once after an erasure, and a minute after its
 * deletes have been purged. One thread uses it at a time.
 */
public final class ErasureScrubber {
  private static final long LATER_MILLIS = 60_000;

  private final Database database;

  private @Nullable Deadline due;

  public ErasureScrubber(Database database, ShardState stored) {
    this.database = database;
    // A crash may have come between an erasure and its scrubbing.
    if (stored.datastores().values().stream()
        .flatMap(state -> state.parts().stream())
        .anyMatch(partition -> EraseRow.lastErasure(partition) != 0)) {
      due = Deadline.inMillis(0);
    }
  }

  /** Takes the effects of a transaction that has committed. */
  public void after(List<Effect> effects) {
    for (Effect effect : effects) {
      if (effect instanceof Effect.SetNote set && set.name().equals(EraseRow.NOTE)) {
        due = Deadline.inMillis(0);
      } else if (due == null && effect instanceof Effect.Remove gone && gone.purgedThrough() == 0) {
        // These were detached deletes, or the rows of a partition that has moved away.
        due = Deadline.inMillis(LATER_MILLIS);
      }
    }
    if (due != null && due.passed()) {
      database.scrub();
      due = null;
    }
  }
}
