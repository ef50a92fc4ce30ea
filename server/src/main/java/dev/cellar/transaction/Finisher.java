package dev.cellar.transaction;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.shard.cells.ReadVersion;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Takes a transaction from its commit to its answer: has every intent applied, and gathers the
 * results. Those that no vote has given come from the entry and from the versions that it names.
 */
record Finisher(
    Participants participants, LedgerEntry entry, TransactionKey key, Deadline deadline) {
  private static final Outcome GONE =
      Outcome.Failed.of(
          ErrorCode.PURGED, "the version that the transaction read is no longer stored");

  /** For the request whose attempt has committed. */
  Conclusion first(Tally votes) {
    return complete(votes.holding(), votes.outcomes(), false);
  }

  /** For a later request. The first may have stopped before its intents were applied. */
  Conclusion repeat() {
    List<PlacedOp> ops = participants.plan().ops();
    return complete(
        ops.stream()
            .filter(it -> entry.spread() != null && entry.positions().get(it.index()) == 0)
            .toList(),
        Collections.nCopies(ops.size(), null),
        true);
  }

  private Conclusion complete(
      List<PlacedOp> prepared, List<@Nullable Outcome> voted, boolean repeated) {
    try {
      RequestId attempt = new RequestId(entry.attempt(), key.lifetime());
      Map<Integer, Long> positions =
          participants.resolve(attempt, entry.time(), prepared, deadline);
      List<Outcome> outcomes = new ArrayList<>(voted.size());
      for (PlacedOp placed : participants.plan().ops()) {
        int index = placed.index();
        Outcome vote = voted.get(index);
        long position = Math.max(entry.positions().get(index), positions.getOrDefault(index, 0L));
        outcomes.add(
            switch (placed.op().kind()) {
              case CHECK -> new Outcome.Checked();
              case GET -> got(placed, vote, positions.containsKey(index));
              case PUT, PATCH, UPDATE, DELETE ->
                  vote instanceof Outcome.Checked
                      ? vote
                      : new Outcome.Written(
                          entry.versions().get(index),
                          position,
                          repeated,
                          newBody(placed, vote),
                          vote instanceof Outcome.Written written ? written.previous() : null);
            });
      }
      return new Conclusion.Done(participants.plan().ops(), outcomes, entry.time(), repeated);
    } catch (ProblemException e) {
      return new Conclusion.Failed(
          new Problem(
              ErrorCode.OUTCOME_UNKNOWN,
              "the transaction has committed, and completes by itself once every shard answers: "
                  + e.problem().cause()),
          null);
    }
  }

  private Outcome got(PlacedOp get, @Nullable Outcome vote, boolean prepared) {
    if (vote == null) {
      return entry.versions().get(get.index()) == 0
          ? Outcome.ABSENT
          : stored(get).<Outcome>map(Outcome.Found::new).orElse(GONE);
    }
    // What an intent was to write had no position or time yet.
    boolean provisional =
        prepared
            && vote instanceof Outcome.Found
            && participants.plan().ops().subList(0, get.index()).stream()
                .anyMatch(it -> it.op().writes() && it.cell().equals(get.cell()));
    return provisional ? stored(get).<Outcome>map(Outcome.Found::new).orElse(vote) : vote;
  }

  private @Nullable Bytes newBody(PlacedOp write, @Nullable Outcome vote) {
    if (vote instanceof Outcome.Written written) {
      return written.body();
    }
    return write.op().needsResult() ? stored(write).map(CellVersion::body).orElse(null) : null;
  }

  /**
   * The version that an operation wrote or got. After an erasure, a later one can have its number.
   */
  private Optional<CellVersion> stored(PlacedOp placed) {
    long version = entry.versions().get(placed.index());
    var read =
        new ReadVersion(placed.datastore(), placed.op().key(), version, 0, ReadConsistency.STRONG);
    return participants.call(placed, read, deadline) instanceof Outcome.Found(var cell)
            && cell.time() <= entry.time()
        ? Optional.of(cell)
        : Optional.empty();
  }
}
