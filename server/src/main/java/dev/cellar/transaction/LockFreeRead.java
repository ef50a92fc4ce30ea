package dev.cellar.transaction;

import dev.cellar.error.ProblemException;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.shard.intents.ReadCells;
import dev.cellar.shard.intents.Vote;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * A transaction of gets and checks, by reading its cells twice. It holds up no writer, and costs a
 * log entry only on a shard whose clock trails a version that it has read.
 */
record LockFreeRead(Participants participants, Deadline deadline) {
  private static final int TRIES = 2;

  /** Empty if the cells kept changing, so that it needs locks. */
  Optional<Conclusion> run() {
    List<PlacedOp> ops = participants.plan().ops();
    boolean parted = false;
    try {
      for (int tries = 0; tries < TRIES; tries++) {
        List<Participants.Group> groups = participants.groups(ops, parted);
        boolean alone = groups.size() == 1;
        Tally votes = new Tally(ops.size());
        List<List<ReadCells.Stamp>> stamps = new ArrayList<>();
        long reached = Long.MAX_VALUE;
        for (List<Participants.Group> wave : participants.waves(groups)) {
          if (votes.allYes()) {
            List<ReadCells.Reading> readings =
                read(wave, alone ? ReadCells.Round.BOTH : ReadCells.Round.FIRST, 0);
            for (int i = 0; i < wave.size(); i++) {
              votes.add(wave.get(i).ops(), readings.get(i).vote());
              stamps.add(readings.get(i).stamps());
              reached = Math.min(reached, readings.get(i).clock());
            }
          }
        }
        Vote.No refusal = votes.refusal();
        if (refusal != null) {
          return Optional.of(Conclusion.Failed.of(refusal));
        }
        long time = Math.max(reached, votes.time());
        if (votes.allYes() && (alone || stamps.equals(again(groups, time)))) {
          List<Outcome> outcomes =
              votes.outcomes().stream().<Outcome>map(Objects::requireNonNull).toList();
          return Optional.of(new Conclusion.Done(ops, outcomes, time, false));
        }
        parted |= votes.obstacle() instanceof Vote.Parted;
      }
      return Optional.empty();
    } catch (ProblemException e) {
      return Optional.of(Conclusion.Failed.certain(e.problem()));
    }
  }

  private List<List<ReadCells.Stamp>> again(List<Participants.Group> groups, long time) {
    return read(groups, ReadCells.Round.SECOND, time).stream()
        .map(ReadCells.Reading::stamps)
        .toList();
  }

  private List<ReadCells.Reading> read(
      List<Participants.Group> groups, ReadCells.Round round, long time) {
    return Parallel.map(
        groups, it -> participants.call(it, new ReadCells(it.ops(), round, time), deadline));
  }
}
