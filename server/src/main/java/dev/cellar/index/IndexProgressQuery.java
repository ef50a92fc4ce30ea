package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.util.Deadline;
import java.util.Collections;

/** Asks the leaders of an index's base how far it has got. {@link IndexHost} answers. */
record IndexProgressQuery(ShardRouter router, IndexDescriptor index) {
  /** Leaves a shard's answer time to arrive before the caller gives up. */
  private static final long MARGIN_MILLIS = 500;

  /**
   * Waits for the index to reach the last position of each partition. The reply has the shard's
   * clock, and covers the partitions that got there in time.
   */
  @JsonTypeName("AwaitIndexed")
  record AwaitIndexed(TokenScope scope, String note, long waitMillis)
      implements Message.Query<TokenScope.Covered<Long>> {}

  @JsonTypeName("ReadIndexProgress")
  record ReadIndexProgress(TokenScope scope, String note)
      implements Message.Query<TokenScope.Covered<IndexProgress>> {}

  /**
   * Returns once the index has every write that was acknowledged before this call. The result is
   * the latest of the base shards' clocks.
   */
  long awaitIndexed() {
    FanOut base = new FanOut(router, index.base());
    return Collections.max(base.range(TokenRange.ALL, scope -> await(scope, base.deadline())));
  }

  IndexProgress progress(Deadline deadline) {
    return new FanOut(router, index.base(), ReadConsistency.STRONG, deadline)
            .range(
                TokenRange.ALL, scope -> new ReadIndexProgress(scope, IndexCursor.noteName(index)))
            .stream()
            .reduce(IndexProgress.NONE, IndexProgress::plus);
  }

  private AwaitIndexed await(TokenScope scope, Deadline deadline) {
    long waitMillis = deadline.millisLeft() - MARGIN_MILLIS;
    if (waitMillis <= 0) {
      throw ProblemException.unavailable(
          "the index '%s' is behind its datastore; try again, or ask for consistency stale"
              .formatted(index.name()));
    }
    return new AwaitIndexed(scope, IndexCursor.noteName(index), waitMillis);
  }
}
