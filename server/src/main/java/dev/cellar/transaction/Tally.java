package dev.cellar.transaction;

import dev.cellar.error.Problem;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.shard.intents.Vote;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the shards that were asked in one attempt have said. */
final class Tally {
  private final @Nullable Outcome[] outcomes;
  private final List<PlacedOp> holding = new ArrayList<>();
  private Vote.Sizes sizes = Vote.Sizes.NONE;
  private long time;
  private Vote.@Nullable No refusal;
  private @Nullable Problem error;
  private @Nullable Vote obstacle;
  private int obstructed;

  Tally(int operations) {
    outcomes = new Outcome[operations];
  }

  void add(List<PlacedOp> ops, Vote vote) {
    switch (vote) {
      case Vote.Yes yes -> {
        holding.addAll(ops);
        set(ops, yes.outcomes());
        time = Math.max(time, yes.time());
        sizes = sizes.plus(yes.sizes());
        sizes.excess().ifPresent(problem -> refuse(new Vote.No(-1, problem)));
      }
      case Vote.No no -> refuse(no);
      case Vote.Yield _, Vote.Parted _, Vote.Untimely _ -> {
        if (vote instanceof Vote.Yield(var held) && held) {
          holding.addAll(ops);
        }
        // The others say more about how to try again.
        if (obstacle == null || obstacle instanceof Vote.Yield) {
          obstacle = vote;
          obstructed = ops.isEmpty() ? -1 : ops.getFirst().index();
        }
      }
    }
  }

  /** Takes the error of a shard that gave no vote. */
  void fail(Problem problem) {
    error = error == null ? problem : error;
  }

  void set(List<PlacedOp> ops, List<Outcome> theirs) {
    for (int i = 0; i < theirs.size(); i++) {
      outcomes[ops.get(i).index()] = theirs.get(i);
    }
  }

  boolean allYes() {
    return refusal == null && error == null && obstacle == null;
  }

  /** By operation; null where no shard has given one. */
  List<@Nullable Outcome> outcomes() {
    return Arrays.asList(outcomes);
  }

  /** The operations whose cells are known to be locked. */
  List<PlacedOp> holding() {
    return holding;
  }

  Vote.Sizes sizes() {
    return sizes;
  }

  /** The latest time that any shard has named. */
  long time() {
    return time;
  }

  /** That of the first operation that is known to fail. */
  Vote.@Nullable No refusal() {
    return refusal;
  }

  @Nullable Problem error() {
    return error;
  }

  /** A vote that calls for another attempt. */
  @Nullable Vote obstacle() {
    return obstacle;
  }

  /** The index of an operation in the share that met the obstacle. */
  int obstructed() {
    return obstructed;
  }

  private void refuse(Vote.No no) {
    if (refusal == null || Integer.compareUnsigned(no.index(), refusal.index()) < 0) {
      refusal = no;
    }
  }
}
