package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.util.Deadline;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Asks the leaders of an index's base how far it has got. {@link IndexHost} answers. */
record IndexProgressQuery(ShardRouter router, IndexDescriptor index) {
  /** Leaves a shard's answer time to arrive before the caller gives up. */
  private static final long MARGIN_MILLIS = 500;

  /**
   * Brings a shard's clock up to a snapshot, or fixes an open one. If {@code waitMillis} is not 0,
   * it then waits for the index to reach the last position of each partition, and the reply covers
   * those that got there in time.
   *
   * @param whole all that is asked about. Only a shard that has it all may fix a snapshot.
   */
  @JsonTypeName("AwaitIndexed")
  record AwaitIndexed(
      TokenScope scope, TokenRange whole, String note, Snapshot snapshot, long waitMillis)
      implements Message.Query<TokenScope.Covered<Moment>> {}

  /** {@code estimate} is the time that it really was when the shard was asked. */
  record Moment(Snapshot snapshot, long estimate) {}

  @JsonTypeName("ReadIndexProgress")
  record ReadIndexProgress(TokenScope scope, String note)
      implements Message.Query<TokenScope.Covered<IndexProgress>> {}

  /**
   * Returns once the index has every write that was acknowledged before this call. The result is
   * the latest of the base shards' clocks.
   */
  long awaitIndexed() {
    return await(TokenRange.ALL, Snapshot.NONE, true).estimate();
  }

  /** The same for every write of a snapshot, which it fixes if one shard has all these tokens. */
  Moment await(TokenRange tokens, Snapshot wanted, boolean waits) {
    FanOut base = new FanOut(router, index.base());
    List<Moment> moments =
        base.range(tokens, scope -> ask(scope, tokens, wanted, waits, base.deadline()));
    if (moments.stream().map(Moment::snapshot).distinct().count() > 1) {
      throw ProblemException.refused("partitions changed while the index was catching up");
    }
    return Collections.max(moments, Comparator.comparingLong(Moment::estimate));
  }

  IndexProgress progress(Deadline deadline) {
    return new FanOut(router, index.base(), ReadConsistency.STRONG, deadline)
            .range(
                TokenRange.ALL, scope -> new ReadIndexProgress(scope, IndexCursor.noteName(index)))
            .stream()
            .reduce(IndexProgress.NONE, IndexProgress::plus);
  }

  private AwaitIndexed ask(
      TokenScope scope, TokenRange whole, Snapshot wanted, boolean waits, Deadline deadline) {
    long waitMillis = deadline.millisLeft() - MARGIN_MILLIS;
    if (waitMillis <= 0) {
      throw ProblemException.unavailable(
          "the index '%s' is behind its datastore; try again, or ask for consistency stale"
              .formatted(index.name()));
    }
    return new AwaitIndexed(
        scope, whole, IndexCursor.noteName(index), wanted, waits ? waitMillis : 0);
  }
}
