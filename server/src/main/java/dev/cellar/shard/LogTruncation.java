package dev.cellar.shard;

import dev.cellar.raft.Deadline;
import dev.cellar.storage.Database;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gets deleted bytes out of the database's write-ahead log: at once after an erasure, and within a
 * minute after other deletions. One thread uses it at a time.
 */
final class LogTruncation {
  private static final long USUAL_MILLIS = 60_000;
  private static final long RETRY_MILLIS = 1000;

  private final Database database;

  /** It starts out due, since a crash may have come between an erasure and its truncation. */
  private @Nullable Deadline due = Deadline.inMillis(0);

  LogTruncation(Database database) {
    this.database = database;
  }

  /** Takes the effects of a transaction that has committed. */
  void after(List<Effect> effects) {
    for (Effect effect : effects) {
      if (effect instanceof Effect.SetNote set && set.name().equals(EraseRow.NOTE)) {
        due = Deadline.inMillis(0);
      } else if (due == null && effect instanceof Effect.Remove) {
        due = Deadline.inMillis(USUAL_MILLIS);
      }
    }
    if (due != null && due.passed()) {
      due = database.truncateLog() ? null : Deadline.inMillis(RETRY_MILLIS);
    }
  }
}
