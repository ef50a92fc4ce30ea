package dev.cellar.transaction;

import static dev.cellar.simulation.Script.key;

import dev.cellar.api.ErrorCode;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.routing.ShardRouter;
import dev.cellar.simulation.Script;
import dev.cellar.util.Bytes;
import java.util.List;

/** The base of tests that play out, on a simulated cluster, what would break the protocol. */
abstract class Interleavings {
  static final long SECOND = 1_000_000;

  Script script;
  ShardRouter router;

  void play(Runnable steps) {
    Script.run(started -> {
      script = started;
      router = started.router();
      steps.run();
    });
  }

  void recover() {
    script.startRecovery();
    script.await(() -> !script.locked());
  }

  ByHand transfer(String ledgerShard) {
    return new ByHand(router, ledgerShard, add("a", -1), add("n", 1));
  }

  Conclusion run(TransactionKey key, CellOp... ops) {
    ShardRouter fresh = script.router();
    return new Coordinator(fresh).run(Script.plan(fresh, List.of(ops)), key);
  }

  /** Null if it is absent. */
  CellVersion get(String row) {
    Outcome outcome = Script.plain(router, CellOp.get(key(row))).getFirst();
    return outcome.equals(Outcome.ABSENT) ? null : ((Outcome.Found) outcome).cell();
  }

  List<Long> balances() {
    return List.of(balance("a"), balance("n"));
  }

  long balance(String row) {
    return balance(get(row));
  }

  static long balance(CellVersion cell) {
    return cell == null ? 0 : Long.parseLong(cell.body().text().replaceAll("[^-0-9]", ""));
  }

  static ErrorCode codeOf(Conclusion conclusion) {
    return conclusion instanceof Conclusion.Failed(var problem, _) ? problem.code() : null;
  }

  static CellOp add(String row, long amount) {
    Bytes steps = Bytes.utf8("[{\"op\":\"incr\",\"path\":\"/n\",\"value\":" + amount + "}]");
    return new CellOp(CellOp.Kind.UPDATE, key(row), steps, Condition.NONE, 0, 0, null);
  }

  static CellOp check(String row, Condition condition) {
    return new CellOp(CellOp.Kind.CHECK, key(row), null, condition, 0, 0, null);
  }

  static CellOp expiring(String row, long ttl) {
    return new CellOp(CellOp.Kind.PUT, key(row), Bytes.utf8("{}"), Condition.NONE, 0, ttl, null);
  }
}
