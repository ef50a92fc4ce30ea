package dev.cellar.raft;

import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.List;

/**
 * Brings a machine up to date from other nodes, by a copy and their committed log, without Raft.
 */
final class StandbyPuller {
  private static final long FRESH_MILLIS = 3000;

  private final Rpc rpc;
  private final GroupId group;
  private final ReplicatedState machine;
  private int donor = Environment.current().random().nextInt(1 << 20);
  private Deadline nextDonorAt = Deadline.inMillis(FRESH_MILLIS);
  private volatile Deadline currentUntil = Deadline.inMillis(0);

  StandbyPuller(Rpc rpc, GroupId group, ReplicatedState machine) {
    this.rpc = rpc;
    this.group = group;
    this.machine = machine;
  }

  /** Whether it lately had all that a donor had. */
  boolean current() {
    return !currentUntil.passed();
  }

  /** Takes one page of log, or a whole copy. Returns true if the donor has nothing further. */
  boolean step(List<String> donors) {
    if (donors.isEmpty()) {
      throw ProblemException.unavailable("no other node has the data of " + group.name());
    }
    try {
      return pull(donors.get(donor % donors.size()));
    } catch (ProblemException e) {
      donor++;
      throw e;
    }
  }

  private boolean pull(String address) {
    long before = machine.applied().index();
    GroupReplica.LogPage page =
        before < 0
            ? null
            : rpc.call(
                address, group.scope(), new GroupReplica.PullLog(before), Deadline.inMillis(5000));
    if (page == null || page.purged()) {
      machine.copyFrom(address);
      nextDonorAt = Deadline.inMillis(FRESH_MILLIS);
      return false;
    }
    page.entries().forEach(machine::apply);
    if (!page.entries().isEmpty()) {
      nextDonorAt = Deadline.inMillis(FRESH_MILLIS);
    } else if (nextDonorAt.passed()) {
      // Every leader writes each second, so this donor is cut off or there is no leader.
      donor++;
    }
    boolean reached = machine.applied().index() >= page.applied();
    if (reached) {
      currentUntil = Deadline.inMillis(FRESH_MILLIS);
    }
    return reached;
  }
}
