package dev.cellar.shard.cells;

import dev.cellar.error.ProblemException;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.ShardReplica;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Completes the answers of patches that asked for their new bodies, after the decision and off the
 * sequencer's thread. A write stays a success when its body is gone or does not fit.
 */
final class ReturnedBodies {
  private ReturnedBodies() {}

  /** They share what the gets have left of the answer. The first body always fits. */
  static List<Outcome> complete(CellOps request, List<Outcome> decided, ShardReplica replica) {
    long bytes = 0;
    for (Outcome outcome : decided) {
      bytes += outcome instanceof Outcome.Found(var cell) ? cell.size() : 0;
    }
    List<Outcome> outcomes = new ArrayList<>(decided);
    for (int i = 0; i < outcomes.size(); i++) {
      CellOp op = request.ops().get(i);
      if (op.needsResult() && outcomes.get(i) instanceof Outcome.Written written) {
        long room = bytes == 0 ? Long.MAX_VALUE : request.answerBytes() - bytes;
        Bytes body =
            written.repeated() ? stored(request, op, written, room, replica) : written.body();
        if (body == null || body.length() > room) {
          outcomes.set(i, written.withBody(null));
        } else {
          bytes += body.length();
          outcomes.set(i, written.withBody(body));
        }
      }
    }
    return outcomes;
  }

  /** What the first attempt wrote. After an erasure, another version can have the same number. */
  private static @Nullable Bytes stored(
      CellOps request, CellOp op, Outcome.Written written, long room, ShardReplica replica) {
    var read =
        new ReadVersion(
            request.datastore(), op.key(), written.version(), 0, ReadConsistency.STRONG);
    try {
      return replica
          .read(read.consistency(), view -> read.find(view, cell -> cell.size() <= room))
          .filter(cell -> cell.position() == written.position())
          .map(CellVersion::body)
          .orElse(null);
    } catch (ProblemException e) {
      throw e.problem().inDoubt().exception(); // The write stands, so no plain refusal is true.
    }
  }
}
