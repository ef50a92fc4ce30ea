package dev.cellar.shard.retention;

import dev.cellar.error.ProblemException;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.Database;
import dev.cellar.util.Deadline;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets erased bytes out of the database's files: at once after an erasure, and a minute after its
 * deletes have been purged. One thread uses it at a time.
 */
public final class ErasureScrubber {
  private static final Logger LOG = LoggerFactory.getLogger(ErasureScrubber.class);
  private static final long LATER_MILLIS = 60_000;
  private static final long RETRY_MILLIS = 1000;

  private final Database database;

  private @Nullable Deadline due;

  public ErasureScrubber(Database database, ShardState stored) {
    this.database = database;
    // A crash may have come between an erasure and its truncation.
    if (stored.holdings().values().stream()
        .flatMap(holding -> holding.parts().stream())
        .anyMatch(part -> EraseRow.lastErasure(part) != 0)) {
      due = Deadline.inMillis(0);
    }
  }

  /** Takes the effects of a transaction that has committed. */
  public void after(List<Effect> effects) {
    for (Effect effect : effects) {
      switch (effect) {
        case Effect.SetNote set when set.name().equals(EraseRow.NOTE) -> due = Deadline.inMillis(0);
        // These were detached deletes, or the rows of a partition that has moved away.
        case Effect.Remove remove when due == null && remove.purgedThrough() == 0 ->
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
            Effect.ForgetPart _,
            Effect.EndMove _ -> {}
      }
    }
    if (due != null && due.passed()) {
      try {
        due = database.truncateLog() ? null : Deadline.inMillis(RETRY_MILLIS);
      } catch (ProblemException e) {
        // The transaction stands, so the replica need not stop, say for lack of room to rebuild.
        LOG.warn("erased rows may still be in the database's files: {}", e.getMessage());
        due = Deadline.inMillis(LATER_MILLIS);
      }
    }
  }
}
