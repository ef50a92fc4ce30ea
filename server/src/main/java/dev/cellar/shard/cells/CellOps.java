package dev.cellar.shard.cells;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.CellDecision.OnLock;
import dev.cellar.shard.state.Blocked;
import dev.cellar.sql.LargeReads;
import dev.cellar.util.Blocking;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Gets and writes on one shard, decided in order as one operation. There is an outcome for each;
 * when an atomic batch fails, each is {@link Outcome.Aborted}.
 *
 * <p>This is the message that a router sends. {@link #run} handles it on the shard.
 *
 * @param answerBytes gets past this many bytes of bodies fail, each by itself
 * @param admitted when a node took it from its client, so that an old one can be refused; 0 for
 *     reads that need no decision
 */
@JsonTypeName("CellOps")
public record CellOps(
    long datastore,
    List<CellOp> ops,
    boolean atomic,
    ReadConsistency consistency,
    long answerBytes,
    long admitted)
    implements Message.Quick<List<Outcome>> {

  @Override
  public boolean readOnly() {
    return !CellOp.anyWrites(ops);
  }

  @Override
  public boolean repeatable() {
    for (CellOp op : ops) {
      if (!op.repeatable()) {
        return false;
      }
    }
    return true;
  }

  public List<Outcome> run(ShardReplica replica) {
    List<Outcome> outcomes;
    try {
      outcomes = run(replica, OnLock.WAIT);
    } catch (ProblemException e) {
      if (atomic || !e.problem().equals(Blocked.TOO_LONG)) {
        throw e;
      }
      outcomes = run(replica, OnLock.FAIL); // One stuck lock must not hold up the other cells.
    }
    ops.forEach(op -> replica.traffic().record(replica.state(), datastore, op.key()));
    return outcomes;
  }

  private List<Outcome> run(ShardReplica replica, OnLock onLock) {
    return readOnly() && !atomic
        ? replica.read(consistency, view -> read(view, onLock))
        : write(replica, onLock);
  }

  private List<Outcome> read(ReadView view, OnLock onLock) {
    List<CellKey> keys = new ArrayList<>(ops.size());
    for (CellOp op : ops) {
      keys.add(op.key());
    }
    Map<CellKey, CellVersion> latest = view.latest(datastore, keys);
    AnswerBudget answer = new AnswerBudget(answerBytes);
    List<Outcome> outcomes = new ArrayList<>(ops.size());
    for (CellOp op : ops) {
      try {
        view.awaitIntents(datastore, op.key());
      } catch (Blocked blocked) {
        if (onLock == OnLock.WAIT) {
          throw blocked;
        }
        outcomes.add(Outcome.LOCKED);
        continue;
      }
      CellVersion head = latest.get(op.key());
      outcomes.add(
          head == null || !view.live(head)
              ? Outcome.ABSENT
              : answer.add(head, cell -> view.load(datastore, cell)));
    }
    return outcomes;
  }

  /**
   * The size of the stored bodies that the sequencer will read, so that a small request on large
   * cells is admitted by its real cost. A get also waits here for its turn at large bodies, since
   * the sequencer cannot.
   */
  private long storedBytes(ShardReplica replica) {
    List<CellOp> readers = ops.stream().filter(CellOp::readsBody).toList();
    if (readers.isEmpty()) {
      return 0;
    }
    replica.requireLeading();
    List<CellKey> keys = readers.stream().map(CellOp::key).toList();
    Map<CellKey, CellVersion> latest = replica.readAsIs(view -> view.latest(datastore, keys));
    long bytes = 0;
    for (CellOp op : readers) {
      CellVersion head = latest.get(op.key());
      if (head != null) {
        bytes += head.size();
        if (op.kind() == CellOp.Kind.GET) {
          LargeReads.awaitTurn(head);
        }
      }
    }
    return bytes;
  }

  /** Old versions never change, so the few that a decision turns on are read outside of it. */
  private List<Outcome> write(ShardReplica replica, OnLock onLock) {
    Blocking.expect();
    replica.store().pace().await(datastore, (int) ops.stream().filter(CellOp::writes).count());
    long storedBytes = storedBytes(replica);
    CellOps request =
        atomic
            ? new CellOps(
                datastore,
                BatchChecks.identified(datastore, ops),
                true,
                consistency,
                answerBytes,
                admitted)
            : this;
    Map<Integer, Outcome> oldVersions = new HashMap<>();
    while (true) {
      try {
        CellDecision decision =
            new CellDecision(request, Map.copyOf(oldVersions), storedBytes, onLock);
        return ReturnedBodies.complete(this, replica.submit(decision, admitted), replica);
      } catch (CellDecision.NeedsOldVersions needs) {
        for (int index : needs.indexes()) {
          CellOp op = ops.get(index);
          var old = new ReadVersion(datastore, op.key(), op.version(), 0, ReadConsistency.STRONG);
          Optional<CellVersion> stored =
              replica.read(
                  old.consistency(),
                  view -> old.find(view, cell -> CellDecision.mayHaveWritten(op, cell)));
          oldVersions.put(index, CellDecision.repeatOf(op, stored));
        }
      }
    }
  }

  /** Keeps the bodies in one answer within a number of bytes. The first always fits. */
  static final class AnswerBudget {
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
}
