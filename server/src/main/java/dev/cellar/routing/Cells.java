package dev.cellar.routing;

import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.leaderless.Leaderless;
import dev.cellar.raft.Effects;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.CellReads;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Outcome;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Gets, writes and scans of cells, by row and column, wherever they are. */
public record Cells(Router router, Tokens tokens, Leaderless leaderless, Check check) {

  /** An upper layer's reason to turn a write away. */
  public interface Check {
    Optional<Problem> refusal(Datastore datastore, CellOp op);
  }

  /** {@code forwarded} says that some operation needed another node. */
  public record Answers(List<Outcome> outcomes, boolean forwarded) {}

  /** The same with a request's own R and W, where 0 means that it gave none. */
  public Cells withQuorum(Datastore datastore, int r, int w) {
    if (r == 0 && w == 0) {
      return this;
    }
    if (!datastore.settings().leaderless()) {
      throw new CellarException(
          ErrorCode.UNSUPPORTED,
          (r != 0 ? "r" : "w") + " is for leaderless datastores, and this one is in leader mode");
    }
    return new Cells(router, tokens, leaderless.with(r, w), check);
  }

  /** Runs operations whose keys have no tokens yet. There is an outcome for each, in order. */
  public Answers run(
      Datastore datastore, List<CellOp> ops, boolean atomic, Consistency consistency) {
    long admitted = ops.stream().anyMatch(CellOp::writes) ? router.intake().admit() : 0;
    List<CellOp> passed = new ArrayList<>(ops.size());
    Map<Integer, Outcome> refused = new TreeMap<>();
    for (CellOp op : ops) {
      int index = passed.size() + refused.size();
      Problem problem = check.refusal(datastore, op).orElse(null);
      if (problem == null) {
        passed.add(op);
      } else if (atomic) {
        return new Answers(
            Collections.nCopies(ops.size(), new Outcome.Aborted(index, problem)), false);
      } else {
        refused.put(index, new Outcome.Failed(problem));
      }
    }
    Answers answers = send(datastore, passed, atomic, consistency, admitted);
    List<Outcome> outcomes = new ArrayList<>(answers.outcomes);
    refused.forEach(outcomes::add);
    return new Answers(outcomes, answers.forwarded);
  }

  private Answers send(
      Datastore datastore,
      List<CellOp> unplaced,
      boolean atomic,
      Consistency consistency,
      long admitted) {
    if (atomic) {
      datastore.settings().requireLeader("an atomic batch");
      checkOneShardKey(datastore.settings(), unplaced);
    }
    List<CellOp> ops = tokens.place(datastore, unplaced, consistency);
    if (datastore.settings().leaderless()) {
      List<Outcome> outcomes = leaderless.run(datastore, ops, consistency, admitted);
      if (ops.stream().anyMatch(CellOp::writes)) {
        Effects.note(); // Replicas are called from threads of their own.
      }
      return new Answers(outcomes, false);
    }
    List<Outcome> outcomes = new Dispatch(router).run(datastore, ops, atomic, consistency);
    if (!outcomes.isEmpty()
        && outcomes.stream()
            .allMatch(it ->
                it instanceof Outcome.Failed(var problem)
                    && problem.code() == ErrorCode.DATASTORE_NOT_FOUND)) {
      throw ((Outcome.Failed) outcomes.getFirst()).problem().exception();
    }
    boolean forwarded =
        consistency == Consistency.STRONG
            && !ops.stream()
                .allMatch(op -> router.leads(datastore.partitionOf(op.key().token()).shard()));
    return new Answers(outcomes, forwarded);
  }

  public CellKey key(Datastore datastore, Bytes row, Bytes column, Consistency consistency) {
    return new CellKey(tokens.of(datastore, row, consistency), row, column);
  }

  /** Whatever answers the other reads of this datastore. */
  public CellReads reads(Datastore datastore) {
    return datastore.settings().leaderless() ? leaderless : new ShardReads(router);
  }

  private static void checkOneShardKey(DatastoreSettings settings, List<CellOp> ops) {
    List<String> keys =
        ops.stream()
            .map(op -> settings.shardKey(op.key().row()))
            .distinct()
            .limit(2)
            .map(Bytes::text)
            .toList();
    if (keys.size() > 1) {
      throw CellarException.badRequest(
          "an atomic batch must stay within one shard key, but this one has '%s' and '%s'%s"
              .formatted(
                  keys.get(0),
                  keys.get(1),
                  settings.shardKeyDelimiter() == null
                      ? "; a shardKeyDelimiter lets several rows share one"
                      : ""));
    }
  }
}
