package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.cells.NamedOp;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemSize;
import dev.cellar.json.WorkLimit;
import dev.cellar.model.CellChange;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.transaction.Conclusion;
import dev.cellar.transaction.Ledger;
import dev.cellar.transaction.TransactionKey;
import dev.cellar.transaction.TransactionService;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gets or writes items in one of Cellar's transactions, and tells its failure in DynamoDB's way.
 */
record ItemTransactions(ItemStore items, NodeClock clock) {
  static final int MAX_ITEMS = Limits.MAX_TRANSACTION_OPERATIONS;
  static final String TOKEN = "ClientRequestToken";

  private static final int MAX_BYTES = 4 << 20;
  private static final int MAX_TOKEN_LENGTH = 36;

  /** After ten minutes, DynamoDB takes a token to be new. */
  private static final long TOKEN_MICROS = 600_000_000;

  /** An object for each get, with its {@code Item} unless that is absent. */
  List<Bytes> get(DynamoCall call, List<GetRequest> requests, ConsumedCapacity capacity) {
    List<TableOp> ops =
        planned(
            requests.stream().map(it -> call.table(it.tableName())).toList(),
            (table, i) -> requests.get(i).plan(table));
    List<Outcome> outcomes =
        switch (run(ops, null)) {
          case Conclusion.Failed(var problem, _) -> throw error(problem, ops.size());
          case Conclusion.Done done -> done.outcomes();
        };
    capacity.inTransaction(false);
    List<Bytes> answers = new ArrayList<>();
    long bytes = 0;
    for (int i = 0; i < ops.size(); i++) {
      Bytes item = ItemStore.itemIn(outcomes.get(i));
      bytes = checkSize(bytes, item);
      capacity.get(ops.get(i).table(), item, true);
      answers.add(requests.get(i).answer(item).toBytes());
    }
    return answers;
  }

  /**
   * Commits, and gives the writes as they were planned.
   *
   * @param reworded changes the reason of the request at an index
   */
  List<PlannedWrite> write(
      DynamoCall call,
      List<WriteRequest> requests,
      ConsumedCapacity capacity,
      BiFunction<Integer, CancellationReason, CancellationReason> reworded) {
    TransactionKey key = keyOf(call);
    long bytes = 0;
    for (WriteRequest request : requests) {
      bytes = checkSize(bytes, request.target());
    }
    List<PlannedWrite> writes =
        unlessCommitted(
            call,
            () ->
                planned(
                    requests.stream().map(it -> call.table(it.tableName())).toList(),
                    (table, i) -> requests.get(i).plan(table, capacity.wanted())));
    switch (run(writes.stream().map(it -> new TableOp(it.table(), it.op())).toList(), key)) {
      case Conclusion.Failed(var problem, var index) -> {
        if (index == null || problem.code().status() >= 500) {
          throw writeError(problem, writes.size(), call.invocation());
        }
        List<CancellationReason> reasons = reasons(writes, index, problem);
        throw CancellationReason.canceled(
            IntStream.range(0, reasons.size())
                .mapToObj(i -> reworded.apply(i, reasons.get(i)))
                .toList());
      }
      case Conclusion.Done done -> count(writes, done, capacity);
    }
    return writes;
  }

  /**
   * Takes a step that checks writes against their tables. One may have been dropped since an
   * earlier request committed. The rest of that transaction stands, so a refusal would be untrue.
   */
  <T> T unlessCommitted(DynamoCall call, Supplier<T> step) {
    TransactionKey key = keyOf(call);
    call.input().check();
    try {
      return step.get();
    } catch (DynamoException e) {
      throw call.invocation().retry()
              || (key != null && new Ledger(items.cells().router()).entryOf(key).isPresent())
          ? Answers.inDoubt(e)
          : e;
    }
  }

  /** What names a request's transaction over all its attempts, if anything does. */
  private static @Nullable TransactionKey keyOf(DynamoCall call) {
    String token = call.input().string(TOKEN, 1, MAX_TOKEN_LENGTH);
    RequestId id =
        token == null
            ? call.invocation().id()
            : new RequestId(TOKEN + " " + token, RequestId.Lifetime.DAY);
    return id == null ? null : TransactionKey.of(id);
  }

  private void count(List<PlannedWrite> writes, Conclusion.Done done, ConsumedCapacity capacity) {
    if (done.repeated() && clock.micros() - done.time() > TOKEN_MICROS) {
      // The caller may mean a new transaction, which a success would silently drop.
      throw Answers.translate(
          new Problem(
              ErrorCode.IDEMPOTENCY_CONFLICT,
              "This transaction committed more than 10 minutes ago, under the same ClientRequestToken; to run it again, use a new one"));
    }
    capacity.inTransaction(!done.repeated());
    for (int i = 0; i < writes.size(); i++) {
      PlannedWrite write = writes.get(i);
      PlannedWrite.Images images = write.images(done.outcomes().get(i));
      if (done.repeated()) {
        capacity.get(write.table(), images.after(), true);
      } else {
        capacity.write(write.table(), images.before(), images.after());
      }
    }
  }

  /**
   * A transaction stops at the first item that fails. The others are judged here, by the same step
   * as on a shard, on what a read finds just afterwards. So is one whose refusal was remembered,
   * and has lost its item.
   */
  private List<CancellationReason> reasons(List<PlannedWrite> writes, int blamed, Problem problem) {
    List<Integer> open =
        IntStream.range(0, writes.size())
            .filter(i ->
                i != blamed || (problem.hint() == null && writes.get(i).item().returnsRefused()))
            .filter(i -> writes.get(i).item().mayFail())
            .boxed()
            .toList();
    List<Outcome> read =
        items.runAll(
            open.stream()
                .map(writes::get)
                .map(it -> new TableOp(it.table(), CellOp.get(it.op().key())))
                .toList(),
            false);
    List<CancellationReason> reasons =
        new ArrayList<>(Collections.nCopies(writes.size(), CancellationReason.NONE));
    reasons.set(blamed, reason(writes.get(blamed), problem));
    for (int i = 0; i < open.size(); i++) {
      PlannedWrite write = writes.get(open.get(i));
      Optional<CellVersion> live =
          read.get(i) instanceof Outcome.Found(var cell) ? Optional.of(cell) : Optional.empty();
      if (ItemStore.problemIn(read.get(i)) == null
          && CellChange.decide(write.op(), live, 0, 0, WorkLimit.ofWrite())
              instanceof CellChange.Refusal(var refusal)) {
        reasons.set(open.get(i), reason(write, refusal.problem()));
      }
    }
    return reasons;
  }

  private CancellationReason reason(PlannedWrite write, Problem problem) {
    return problem.code() == ErrorCode.PRECONDITION_FAILED
        ? new CancellationReason(
            CancellationReason.CONDITION,
            ItemStore.CONDITION_FAILED,
            items.refusedItem(write, problem))
        : CancellationReason.unfit(problem.briefDetail());
  }

  /** Plans each item for its table. Those that do not fit cancel the transaction. */
  private static <T> List<T> planned(
      List<DynamoTable> tables, BiFunction<DynamoTable, Integer, T> planner) {
    List<T> planned = new ArrayList<>();
    List<CancellationReason> reasons = new ArrayList<>();
    for (int i = 0; i < tables.size(); i++) {
      try {
        planned.add(planner.apply(tables.get(i), i));
        reasons.add(CancellationReason.NONE);
      } catch (DynamoException e) {
        reasons.add(CancellationReason.unfit(e.message()));
      }
    }
    if (planned.size() < tables.size()) {
      throw CancellationReason.canceled(reasons);
    }
    return planned;
  }

  /** The operations fit these very tables, and must not reach others of the same names. */
  private Conclusion run(List<TableOp> ops, @Nullable TransactionKey key) {
    if (TableOp.anyRepeats(ops)) {
      throw validation("Transaction request cannot include multiple operations on one item");
    }
    Map<String, DatastoreDescriptor> datastores = new HashMap<>();
    for (TableOp op : ops) {
      DatastoreDescriptor datastore = op.table().datastore();
      if (datastores.computeIfAbsent(datastore.name(), _ -> datastore).id() != datastore.id()) {
        throw ProblemException.datastoreDropped();
      }
    }
    Conclusion conclusion =
        new TransactionService(items.cells())
            .run(
                ops.stream().map(it -> new NamedOp(it.table().name(), it.op())).toList(),
                key,
                name -> requireNonNull(datastores.get(name)));
    if (conclusion instanceof Conclusion.Done done) {
      items.count(ops, done.outcomes());
    }
    return conclusion;
  }

  /** An earlier attempt may be what holds the locks, and may yet commit. */
  static RuntimeException writeError(Problem problem, int items, Invocation call) {
    boolean open = problem.code() == ErrorCode.TRANSACTION_CONFLICT && call.retry();
    return error(open ? problem.inDoubt() : problem, items);
  }

  private static RuntimeException error(Problem problem, int items) {
    return problem.code() == ErrorCode.TRANSACTION_CONFLICT
        ? CancellationReason.canceled(Collections.nCopies(items, CancellationReason.CONFLICT))
        : ItemStore.error(problem);
  }

  /** The size of the items so far with one more. */
  private static long checkSize(long bytes, @Nullable Bytes item) {
    long total = bytes + (item == null ? 0 : ItemSize.of(item));
    if (total > MAX_BYTES) {
      throw validation("Transaction request cannot be larger than 4 MB");
    }
    return total;
  }
}
