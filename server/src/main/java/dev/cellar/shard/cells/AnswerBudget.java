package dev.cellar.shard.cells;

import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import java.util.function.UnaryOperator;

/** Keeps the bodies in one answer within a number of bytes. The first always fits. */
final class AnswerBudget {
  private long bytesLeft;
  private boolean empty = true;

  AnswerBudget(long bytes) {
    bytesLeft = bytes;
  }

  Outcome add(CellVersion live, UnaryOperator<CellVersion> load) {
    if (live.size() > bytesLeft && !empty) {
      return Outcome.ANSWER_FULL;
    }
    empty = false;
    bytesLeft -= live.size();
    return new Outcome.Found(load.apply(live));
  }
}
