package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.cells.CellService;
import dev.cellar.cells.NamedOp;
import dev.cellar.consumer.GroupTarget;
import dev.cellar.consumer.QueueCells;
import dev.cellar.consumer.SubscriptionName;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Partitioning;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.RequestId;
import dev.cellar.queue.QueueRoutes;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Takes a transaction from names and row keys to a plan, and runs it. */
public record TransactionService(CellService cells) {
  /** {@code key} is null if the caller gave none. */
  public Conclusion run(List<NamedOp> ops, @Nullable TransactionKey key) {
    Conclusion conclusion = run(ops, key, name -> find(name, false));
    // A name may have passed to a new datastore.
    return conclusion instanceof Conclusion.Failed(var problem, var index)
            && problem.code() == ErrorCode.DATASTORE_NOT_FOUND
            && index == null
        ? run(ops, key, name -> find(name, true))
        : conclusion;
  }

  /** Tells a retry from another request with the same key. Stored data depends on it. */
  static long fingerprint(List<NamedOp> ops) {
    HashStream64 hash = Hashing.xxh3_64().hashStream();
    for (NamedOp named : ops) {
      CellKey key = named.op().key();
      hash.putString(named.datastore())
          .putByteArray(key.row().array())
          .putByteArray(key.column().array())
          .putLong(named.op().fingerprint());
    }
    return hash.getAsLong();
  }

  /**
   * The same for operations that were made for certain datastores, which the finder gives by name.
   */
  public Conclusion run(
      List<NamedOp> ops,
      @Nullable TransactionKey key,
      Function<String, DatastoreDescriptor> finder) {
    Map<String, DatastoreDescriptor> datastores = new HashMap<>();
    List<CellOp> checked = new ArrayList<>(ops.size());
    for (NamedOp named : ops) {
      try {
        DatastoreDescriptor datastore = datastores.computeIfAbsent(named.datastore(), finder);
        checked.add(
            named.sends()
                ? message(datastore, named, key, checked.size())
                : check(datastore, named.op()));
      } catch (ProblemException e) {
        return e.code().status() < 500
            ? unlessCommitted(ops, key, new Conclusion.Failed(e.problem(), checked.size()))
            : Conclusion.Failed.certain(e.problem());
      }
    }
    Coordinator coordinator = new Coordinator(cells.router());
    boolean lookups =
        datastores.values().stream()
            .anyMatch(it -> it.settings().partitioning() == Partitioning.LOOKUP);
    try {
      TransactionPlan plan = plan(ops, checked, datastores);
      while (true) {
        Conclusion conclusion = coordinator.run(plan, key);
        if (!lookups || plan.writes()) {
          return conclusion;
        }
        // A lookup key with no token is read where nothing can be, and must have had none
        // throughout. Each key gets a token once, so this ends.
        TransactionPlan now = plan(ops, checked, datastores);
        if (now.ops().equals(plan.ops())) {
          return conclusion;
        }
        plan = now;
      }
    } catch (ProblemException e) {
      return Conclusion.Failed.certain(e.problem());
    }
  }

  /**
   * A datastore may have been dropped, or have got an index, since an earlier request committed.
   * The rest of that transaction stands, so a refusal would be untrue.
   */
  private Conclusion unlessCommitted(
      List<NamedOp> ops, @Nullable TransactionKey key, Conclusion.Failed refusal) {
    try {
      if (key == null
          || ops.stream().noneMatch(it -> it.op().writes())
          || new Ledger(cells.router())
              .entryOf(key)
              .filter(entry -> entry.fingerprint() == fingerprint(ops))
              .isEmpty()) {
        return refusal;
      }
    } catch (ProblemException e) {
      return Conclusion.Failed.certain(e.problem());
    }
    String detail = "the transaction has committed, but its results cannot be given again: ";
    return new Conclusion.Failed(
        new Problem(ErrorCode.OUTCOME_UNKNOWN, detail + refusal.problem().detail()), null);
  }

  private DatastoreDescriptor find(String name, boolean fresh) {
    ShardRouter router = cells.router();
    if (DatastoreNames.isQueue(name)) {
      SubscriptionName queue = QueueRoutes.subscription(name);
      return (fresh ? queue.findFresh(router) : queue.find(router)).datastore();
    }
    DatastoreDescriptor datastore = fresh ? router.freshDatastore(name) : router.datastore(name);
    datastore.settings().requireLeader("a transaction");
    return datastore;
  }

  private CellOp check(DatastoreDescriptor datastore, CellOp op) {
    Optional<Problem> refusal = cells.check().refusal(datastore, op);
    if (refusal.isPresent()) {
      throw refusal.get().exception();
    }
    return op.kind() == CellOp.Kind.UPDATE
        ? op.withCaps(cells.check().caps(datastore, op.key().column()))
        : op;
  }

  /** A message is a cell of its own, which a repeat of the transaction names alike. */
  private static CellOp message(
      DatastoreDescriptor queue, NamedOp named, @Nullable TransactionKey key, int index) {
    CellOp send = named.op();
    // A handler's counted send is named as a plain one with its idempotency key would be.
    RequestId own = send.id();
    String id =
        own != null
            ? own.text()
            : (key != null ? key : TransactionKey.random()).row().text() + "/" + index;
    Bytes given = send.key().row();
    GroupTarget target = QueueRoutes.subscription(queue.name()).require(queue);
    Bytes row = QueueRoutes.messageRow(target, given.length() == 0 ? null : given, id);
    // A delayed message may outlive its transaction's key, which can then be used again.
    Bytes column =
        named.delay() == 0
            ? Bytes.utf8(id)
            : QueueCells.delayedColumn(named.delay(), TransactionKey.random().row().text());
    return CellOp.put(
            new CellKey(Bytes.EMPTY, row, column), requireNonNull(send.body()), Condition.NONE)
        .withId(own);
  }

  /** One that writes gives every lookup key a token, so that even an absent cell can be locked. */
  private TransactionPlan plan(
      List<NamedOp> named, List<CellOp> ops, Map<String, DatastoreDescriptor> datastores) {
    boolean assigning = CellOp.anyWrites(ops);
    PlacedOp[] placed = new PlacedOp[ops.size()];
    Map<Long, DatastoreDescriptor> byId = new HashMap<>();
    datastores.forEach((name, datastore) -> {
      int[] indexes =
          IntStream.range(0, ops.size())
              .filter(i -> named.get(i).datastore().equals(name))
              .toArray();
      List<Bytes> rows = Arrays.stream(indexes).mapToObj(i -> ops.get(i).key().row()).toList();
      List<Bytes> tokens = cells.partitioner().tokens(datastore, rows, assigning);
      for (int i = 0; i < indexes.length; i++) {
        placed[indexes[i]] =
            new PlacedOp(indexes[i], datastore.id(), ops.get(indexes[i]).withToken(tokens.get(i)));
      }
      byId.put(datastore.id(), datastore);
    });
    return new TransactionPlan(List.of(placed), byId, fingerprint(named));
  }
}
