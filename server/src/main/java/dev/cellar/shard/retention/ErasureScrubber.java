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
      switch (effect) {
        case Effect.SetNote set when set.name().equals(EraseRow.NOTE) -> due = Deadline.inMillis(0);
        // These were detached deletes, or the rows of a partition that has moved away.
        case Effect.Remove gone when due == null && gone.purgedThrough() == 0 ->
            due = Deadline.inMillis(LATER_MILLIS);
        case Effect.Append _,
            Effect.Remember _,
            Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.Drop _,
            Effect.SetPart _,
            Effect.PutEntries _,
            Effect.PurgeEntries _,
            Effect.Lock _,
            Effect.Unlock _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {}
      }
    }
    if (due != null && due.passed()) {
      database.scrub();
      due = null;
    }
  }
}
