package dev.cellar.shard;

import dev.cellar.cell.Cell;
import dev.cellar.cell.ErrorCode;
import java.util.function.UnaryOperator;

/** Keeps the bodies in one answer within a number of bytes. The first always fits. */
final class Answer {
  private long bytesLeft;
  private boolean empty = true;

  Answer(long bytes) {
    bytesLeft = bytes;
  }

  Outcome add(Cell live, UnaryOperator<Cell> load) {
    if (live.size() > bytesLeft && !empty) {
      return Outcome.Failed.of(
          ErrorCode.TOO_LARGE, "the answer is full; get this cell in a smaller batch");
    }
    empty = false;
    bytesLeft -= live.size();
    return new Outcome.Found(load.apply(live));
  }
}
