package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.cells.NamedOp;
import dev.cellar.cells.OnceClause;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.SubscriptionName;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.feed.ChangeIds;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.queue.QueueRoutes;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs a transaction once for a change. It adds an {@link OnceRecord} for each step, on the
 * condition that there is none. So effects and records commit together, and any cut has both or
 * neither.
 */
record OnceTransactions(TransactionService transactions) {
  /** What a caller is told. */
  sealed interface Verdict {}

  /** No earlier delivery has acted. A commit's operations end with the records. */
  record First(Conclusion conclusion) implements Verdict {}

  /** An earlier delivery has taken that step, and this request wrote nothing. */
  record Earlier(int step, String memo, long time) implements Verdict {}

  Verdict run(List<NamedOp> ops, OnceClause once, @Nullable TransactionKey key) {
    return run(ops, once, key, ops.stream().anyMatch(it -> it.op().writes()));
  }

  /**
   * {@code wary} checks that no try was noted. An earlier delivery's bodies may have been too large
   * for a transaction, although these are not.
   */
  private Verdict run(
      List<NamedOp> ops, OnceClause once, @Nullable TransactionKey key, boolean wary) {
    String change = ChangeIds.checked("change", once.change());
    String group = once.group();
    GroupTarget source =
        (group == null
                ? QueueRoutes.subscription(once.datastore())
                : new SubscriptionName(once.datastore(), group))
            .find(transactions.cells().router());
    String records = recordsOf(source.datastore());
    OnceRecord record = new OnceRecord(change, source.group().name());
    OpenTries tries = new OpenTries(record.triesKey(once.steps().getFirst().name()));
    if (once.cancel() != null) {
      return runWith(ops, new NamedOp(records, tries.cancel(once.cancel())), key);
    }
    List<NamedOp> all = withKeys(ops, once, source.name());
    List<NamedOp> gets = new ArrayList<>();
    for (OnceClause.Step step : once.steps()) {
      CellKey cell = record.key(step.name());
      Bytes memo = Bytes.utf8(TextNode.valueOf(step.memo()).toString());
      all.add(new NamedOp(records, CellOp.put(cell, memo, Condition.ABSENT)));
      gets.add(new NamedOp(records, CellOp.get(cell)));
    }
    String begin = once.begin();
    if (wary) {
      all.add(new NamedOp(records, tries.checkNone()));
    }
    if (begin != null || wary) {
      gets.add(new NamedOp(records, CellOp.get(tries.cell())));
    }
    Conclusion tried = once.probe() || begin != null ? null : transactions.run(all, key);
    if (tried != null
        && !(tried instanceof Conclusion.Failed(var problem, _) && problem.code().status() < 500)) {
      return new First(tried);
    }
    // Any refusal may be due to an earlier delivery's own writes, so the records have the last
    // word.
    Conclusion read = transactions.run(gets, null);
    if (!(read instanceof Conclusion.Done found)) {
      return new First(new Conclusion.Failed(((Conclusion.Failed) read).problem(), null));
    }
    for (int step = 0; step < once.steps().size(); step++) {
      if (found.outcomes().get(step) instanceof Outcome.Found(var cell)) {
        return new Earlier(
            step, JsonFields.tree(requireNonNull(cell.body())).asText(), cell.time());
      }
    }
    if (begin != null || wary) {
      String cluster = transactions.cells().router().directory().catalog().cluster();
      String home = cluster + "/" + found.ops().getLast().datastore();
      if (!OpenTries.covered(found.outcomes().getLast(), home, found.time())) {
        return new First(new Conclusion.Failed(OpenTries.IN_DOUBT, null));
      }
      if (begin != null) {
        return runWith(ops, new NamedOp(records, tries.begin(begin, home, found.time())), key);
      }
    }
    if (tried instanceof Conclusion.Failed(var problem, var index) && index != null) {
      if (wary && index == all.size() - 1) {
        return run(ops, once, key, false); // The tries' idempotency keys stop a repeat.
      }
      if (index >= ops.size()) {
        return new First(new Conclusion.Failed(problem, null));
      }
      if (problem.code() == ErrorCode.IDEMPOTENCY_CONFLICT) {
        return new Earlier(stepOf(ops, once, index), problem.detail(), found.time());
      }
    }
    return new First(tried == null ? read : tried);
  }

  private Verdict runWith(List<NamedOp> ops, NamedOp own, @Nullable TransactionKey key) {
    List<NamedOp> all = new ArrayList<>(ops);
    all.add(own);
    return new First(transactions.run(all, key));
  }

  /** The first transaction for a datastore's groups makes it. */
  private String recordsOf(DatastoreDescriptor source) {
    ShardRouter router = transactions.cells().router();
    String name = DatastoreNames.onceRecords(source.name());
    DatastoreDescriptor known = router.directory().catalog().datastores().get(name);
    if (known == null || !known.usable()) {
      new DatastoreService(router).create(name, source.id(), OnceRecord.SETTINGS, Map.of());
    }
    return name;
  }

  /**
   * Gives each write the idempotency key that its shard may have a record of: see {@code
   * KeyedWrites}.
   */
  private static List<NamedOp> withKeys(List<NamedOp> ops, OnceClause once, String group) {
    List<NamedOp> keyed = new ArrayList<>();
    Set<List<Object>> seen = new HashSet<>();
    for (NamedOp named : ops) {
      CellOp op = named.op();
      // Only a cell's first write under a step, or two messages would have one name.
      int step = stepOf(ops, once, keyed.size());
      boolean first = op.writes() && seen.add(List.of(step, named.datastore(), op.key()));
      long write = first ? once.steps().get(step).write() : 0;
      RequestId id =
          new RequestId(once.change() + "/" + group + "/" + write, RequestId.Lifetime.DAY);
      keyed.add(write == 0 ? named : new NamedOp(named.datastore(), op.withId(id)));
    }
    return keyed;
  }

  /** Writes go with steps in order, and the last step takes all that remain. */
  private static int stepOf(List<NamedOp> ops, OnceClause once, int index) {
    long before = ops.stream().limit(index).filter(it -> it.op().writes()).count();
    return (int) Math.min(before, once.steps().size() - 1);
  }
}
