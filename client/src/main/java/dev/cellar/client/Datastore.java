package dev.cellar.client;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.client.internal.AggregateStep;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.engine.CallMode;
import dev.cellar.client.internal.engine.DatastoreCalls;
import dev.cellar.client.internal.engine.OperationRequest;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.DoubleConsumer;
import java.util.function.Function;

/**
 * The cells of one datastore. Each call blocks, and throws a {@link CellarException} if it fails.
 */
public final class Datastore {
  private final CellarClient client;
  private final DatastoreCalls calls;

  Datastore(CellarClient client, DatastoreCalls calls) {
    this.client = client;
    this.calls = calls;
  }

  public String name() {
    return calls.name();
  }

  /** The same leaderless datastore, with reads that need this many replicas. */
  public Datastore withR(int r) {
    return new Datastore(client, new DatastoreCalls(client.engine, name(), r, calls.w()));
  }

  /** The same leaderless datastore, with writes that need this many replicas. */
  public Datastore withW(int w) {
    return new Datastore(client, new DatastoreCalls(client.engine, name(), calls.r(), w));
  }

  /** The same calls, returning futures. */
  public AsyncDatastore async() {
    return new AsyncDatastore(calls);
  }

  /** The latest version, unless the cell is absent, deleted or expired. */
  public Optional<Cell> get(String row, String column) {
    return get(row, column, ReadOptions.LATEST);
  }

  public Optional<Cell> get(String row, String column, ReadOptions options) {
    return new Result(
            Futures.await(
                calls.single(CallMode.WAITS, Operation.get(row, column).request, options), false))
        .cell();
  }

  /** Appends a version. */
  public Written put(String row, String column, Json body) {
    return put(row, column, body, WriteOptions.NONE);
  }

  public Written put(String row, String column, Json body, WriteOptions options) {
    return write(Operation.put(row, column, body, options).request);
  }

  /** Appends the latest version with an RFC 7396 merge patch applied, in one step. */
  public Written patch(String row, String column, Json patch) {
    return patch(row, column, patch, WriteOptions.NONE);
  }

  public Written patch(String row, String column, Json patch, WriteOptions options) {
    return write(Operation.patch(row, column, patch, options).request);
  }

  /** Appends the latest version with the update's steps applied, in one step. */
  public Written update(String row, String column, Update update) {
    return update(row, column, update, WriteOptions.NONE);
  }

  public Written update(String row, String column, Update update, WriteOptions options) {
    return write(Operation.update(row, column, update, options).request);
  }

  /**
   * Runs one operation, such as a write with {@link Operation#where} or {@link
   * Operation#returningBody}. Unlike in a batch, its failure is thrown.
   */
  public Result run(Operation operation) {
    OperationRequest request = operation.request;
    return new Result(
        Futures.await(calls.single(CallMode.WAITS, request, ReadOptions.LATEST), request.writes()));
  }

  /**
   * Puts what {@code change} makes of the body, which is empty if the cell is absent. If the cell
   * was written in between, it pauses and starts again, so {@code change} may run many times. After
   * the client's timeout it throws {@link PreconditionFailedException}.
   */
  public Written modify(String row, String column, Function<Optional<Json>, Json> change) {
    return modify(row, column, WriteOptions.NONE, change);
  }

  /** The options can give a lifetime, and nothing else. */
  public Written modify(
      String row, String column, WriteOptions options, Function<Optional<Json>, Json> change) {
    return new Modification(row, column, options, change, client.engine.timeout()).run(this);
  }

  /** Appends a tombstone, or throws {@link NotFoundException} if the cell is absent. */
  public Written delete(String row, String column) {
    return delete(row, column, WriteOptions.NONE);
  }

  public Written delete(String row, String column, WriteOptions options) {
    return write(Operation.delete(row, column, options).request);
  }

  /**
   * Removes a row with all its history from every replica, and says how many versions went. After a
   * retry, those of the earlier attempts are not counted.
   */
  public long erase(String row) {
    return Futures.await(calls.erase(row), true);
  }

  /**
   * Erases every row of a shard key, however many there are, and says how many versions went. After
   * any failure some rows may be left, so call it again.
   */
  public long eraseShardKey(String shardKey) {
    String id = UUID.randomUUID().toString();
    long versions = 0;
    String after = null;
    do {
      JsonNode step;
      try {
        step = Futures.await(calls.eraseSome(shardKey, id, after), true);
      } catch (CellarException e) {
        String detail = "the key is partly erased, so erase it again: " + e.getMessage();
        throw after == null
            ? e
            : new OutcomeUnknownException(AttemptFailure.of(ErrorCode.OUTCOME_UNKNOWN, detail));
      }
      versions += step.path("versions").asLong();
      after = step.path("next").textValue();
    } while (after != null);
    return versions;
  }

  /**
   * Runs any number of operations, each by itself, and those on one cell in order. Failures are not
   * thrown: look at every result.
   */
  public List<Result> batch(List<Operation> operations) {
    return batch(operations, Consistency.STRONG);
  }

  public List<Result> batch(List<Operation> operations, Consistency consistency) {
    List<OperationRequest> requests = Operation.requests(operations);
    return Result.listOf(
        Futures.await(
            calls.batch(CallMode.WAITS, requests, consistency), DatastoreCalls.writes(requests)));
  }

  /**
   * Runs up to 1,000 operations on one shard key, all or none. {@link CellarException#index()}
   * names the one that failed.
   */
  public List<Result> atomically(List<Operation> operations) {
    return runAtomically(Operation.requests(operations));
  }

  /** A cell's versions and tombstones, newest first. */
  public Pages<Cell> history(String row, String column) {
    return history(row, column, ScanOptions.ALL);
  }

  public Pages<Cell> history(String row, String column, ScanOptions options) {
    return new Pages<>(calls.history(row, column, options));
  }

  /** The latest version of each live column of a row, in column order. */
  public Pages<Cell> row(String row) {
    return row(row, ScanOptions.ALL);
  }

  public Pages<Cell> row(String row, ScanOptions options) {
    return new Pages<>(calls.row(row, options, false));
  }

  /** The same cells, from the last column to the first. */
  public Pages<Cell> rowDescending(String row, ScanOptions options) {
    return new Pages<>(calls.row(row, options, true));
  }

  /** The latest version of every live cell; in key order under range partitioning. */
  public Pages<Cell> scan() {
    return scan(ScanOptions.ALL);
  }

  public Pages<Cell> scan(ScanOptions options) {
    return new Pages<>(calls.scan(options, false));
  }

  /** The same cells, from the last key to the first. It needs range partitioning. */
  public Pages<Cell> scanDescending(ScanOptions options) {
    return new Pages<>(calls.scan(options, true));
  }

  /** The live cells of the {@linkplain Find#column default column} that match. */
  public Pages<Cell> find(Where where) {
    return find(Find.where(where));
  }

  /** The live cells that match. All the pages are of one moment. */
  public Pages<Cell> find(Find find) {
    return new Pages<>(calls.find(find::toJson));
  }

  public FindPlan explain(Find find) {
    return Futures.await(calls.explain(CallMode.WAITS, "find", find.toExplain()), false);
  }

  public FindPlan explain(Aggregate aggregate) {
    return Futures.await(calls.explain(CallMode.WAITS, "aggregate", aggregate.toExplain()), false);
  }

  /** How many live cells of the {@linkplain Aggregate#column default column} match. */
  public long count(Where where) {
    return countIn(aggregate(counting(where)));
  }

  /**
   * Computes on the shards, however long that takes: the client's timeout applies to each step. The
   * work stops if this thread is interrupted.
   */
  public Totals aggregate(Aggregate aggregate) {
    return aggregate(aggregate, progress -> {});
  }

  /** Shows the listener how far it is, from 0 to 1, about once a second. */
  public Totals aggregate(Aggregate aggregate, DoubleConsumer listener) {
    for (String after = null; ; ) {
      AggregateStep step =
          Futures.await(calls.aggregate(CallMode.WAITS, aggregate.toJson(after)), false);
      if (step.totals() != null) {
        return step.totals();
      }
      listener.accept(step.progress());
      after = step.next();
    }
  }

  /** A handle on an index. It costs nothing, and does not check that there is one. */
  public Index index(String name) {
    return new Index(client, calls.name(), name);
  }

  /** The datastore's indexes, in order of name. */
  public Pages<IndexInfo> indexes() {
    return Index.list(client, calls.name());
  }

  /** Every put, patch and delete, for a reader that keeps its own cursor. */
  public ChangeFeed changes() {
    return new ChangeFeed(client, name());
  }

  /** A handle on a consumer group. It does not check that there is one. */
  public ConsumerGroup group(String group) {
    return new ConsumerGroup(client, name(), group);
  }

  public Pages<GroupInfo> listGroups() {
    ApiRequest request = ApiRequest.of("GET", "datastores", name(), "groups");
    return client.list(request, "groups", json -> json.as(GroupInfo.class));
  }

  /**
   * Runs a handler on every change of a column, until the trigger is closed. The group keeps the
   * place, so {@code from} counts only when this call creates it.
   */
  public Trigger trigger(String group, String column, From from, Handler handler) {
    return trigger(group, column, from, TriggerOptions.DEFAULT, handler);
  }

  public Trigger trigger(
      String group, String column, From from, TriggerOptions options, Handler handler) {
    ConsumerGroup source = group(group);
    source.ensure(column, from, options.group());
    return Trigger.start(source, options, handler);
  }

  static Aggregate counting(Where where) {
    return Aggregate.where(where).count("count");
  }

  static long countIn(Totals counted) {
    return counted.groups().get(0).count("count");
  }

  List<Result> runAtomically(List<OperationRequest> requests) {
    return Result.listOf(
        Futures.await(calls.atomically(CallMode.WAITS, requests), DatastoreCalls.writes(requests)));
  }

  Written write(OperationRequest request) {
    return new Result(
            Futures.await(calls.single(CallMode.WAITS, request, ReadOptions.LATEST), true))
        .written();
  }
}
