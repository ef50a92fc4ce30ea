package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNull;

import dev.cellar.auth.Grant.Role;
import dev.cellar.expression.Expressions;
import dev.cellar.http.meters.Action;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ItemSize;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellOp.Kind;
import dev.cellar.model.Outcome;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * BatchGetItem and BatchWriteItem. What certainly has not been done is handed back as unprocessed,
 * unless that is everything. A write in doubt fails the whole request, whose retry is safe.
 */
record BatchOperations(ItemStore items) {
  static final int MAX_WRITES = 25;

  private static final int MAX_GETS = 100;
  private static final int MAX_ANSWER_BYTES = 16 << 20;
  private static final String TABLES = "RequestItems";

  /**
   * One get or write.
   *
   * @param label its table as the request spells it, which may be an ARN
   * @param json as the request has it
   */
  private record Part<T>(String label, JsonSlice json, T request) {}

  List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.of("BatchGetItem", Role.READ, this::get)
            .taking(TABLES, ConsumedCapacity.PARAMETER)
            .countedAs(Action.BATCH),
        DynamoOperation.of("BatchWriteItem", Role.WRITE, this::write)
            .taking(TABLES, ConsumedCapacity.PARAMETER, CollectionMetrics.PARAMETER)
            .countedAs(Action.BATCH));
  }

  static void requireDistinct(List<TableOp> ops) {
    if (TableOp.anyRepeats(ops)) {
      throw validation("Provided list of item keys contains duplicates");
    }
  }

  private Bytes get(DynamoCall call) {
    ConsumedCapacity capacity = new ConsumedCapacity(call.input());
    Input tables = tablesIn(call.input(), "BatchGetItem");
    Map<String, Input> settings = new LinkedHashMap<>();
    List<Part<GetRequest>> parts = new ArrayList<>();
    for (String label : tables.names()) {
      Input in =
          requireNonNull(
              tables.object(
                  label,
                  "Keys",
                  "ConsistentRead",
                  "AttributesToGet",
                  Expressions.PROJECTION,
                  "ExpressionAttributeNames"));
      settings.put(label, in);
      parts.addAll(gets(label, in));
      checkCount(parts, MAX_GETS, "BatchGetItem");
    }
    List<TableOp> ops =
        parts.stream().map(it -> it.request.plan(call.table(it.request.tableName()))).toList();
    List<Outcome> outcomes = run(ops, false);
    Map<String, List<Bytes>> found = new LinkedHashMap<>();
    Map<String, List<Bytes>> left = new LinkedHashMap<>();
    long bytes = 0;
    for (int i = 0; i < parts.size(); i++) {
      Part<GetRequest> part = parts.get(i);
      List<Bytes> answers = listOf(found, part.label);
      boolean failed = ItemStore.problemIn(outcomes.get(i)) != null;
      Bytes item = failed ? null : ItemStore.itemIn(outcomes.get(i));
      Bytes shaped = item == null ? null : part.request.shape().apply(item);
      bytes += shaped == null ? 0 : ItemSize.of(shaped);
      if (failed || bytes > MAX_ANSWER_BYTES) {
        listOf(left, part.label).add(part.json.bytes());
        continue;
      }
      capacity.get(
          ops.get(i).table(),
          item,
          requireNonNull(settings.get(part.label)).flag("ConsistentRead"));
      if (shaped != null) {
        answers.add(WireForm.fromStored(shaped));
      }
    }
    JsonObject unprocessed = new JsonObject();
    left.forEach((label, keys) ->
        unprocessed.json(label, withKeys(requireNonNull(settings.get(label)), keys)));
    return new JsonObject()
        .json("Responses", lists(found))
        .json("UnprocessedKeys", unprocessed.toBytes())
        .json(ConsumedCapacity.MEMBER, capacity.list())
        .toBytes();
  }

  private static List<Part<GetRequest>> gets(String label, Input in) {
    String name = in.tableName(TABLES, label);
    if (in.count("Keys") > MAX_GETS) {
      in.violation(
          "Value at 'RequestItems." + name + ".member.Keys'",
          "Member must have length less than or equal to " + MAX_GETS);
      in.check();
    }
    List<JsonSlice> keys = in.required("Keys", it -> in.list(it, 1, MAX_GETS));
    Function<Bytes, @Nullable Bytes> shape = GetRequest.shapeIn(in);
    return keys.stream()
        .map(key -> new Part<>(label, key, new GetRequest(name, WireForm.readItem(key), shape)))
        .toList();
  }

  /** A table's part of the request again, with other keys. */
  private static Bytes withKeys(Input in, List<Bytes> keys) {
    JsonObject json = new JsonObject();
    for (String name : in.names()) {
      json.json(
          name,
          name.equals("Keys") ? JsonObject.array(keys) : requireNonNull(in.raw(name)).bytes());
    }
    return json.toBytes();
  }

  private Bytes write(DynamoCall call) {
    ConsumedCapacity capacity = new ConsumedCapacity(call.input());
    CollectionMetrics metrics = new CollectionMetrics(call.input());
    Input tables = tablesIn(call.input(), "BatchWriteItem");
    List<Part<WriteRequest>> parts = new ArrayList<>();
    for (String label : tables.names()) {
      parts.addAll(writes(label, tables));
      checkCount(parts, MAX_WRITES, "BatchWriteItem");
    }
    Invocation invocation = call.invocation();
    List<PlannedWrite> writes;
    try {
      writes = parts.stream().map(it -> planned(call, it.request, capacity)).toList();
    } catch (DynamoException e) {
      throw invocation.retry() ? Answers.inDoubt(e) : e;
    }
    List<Outcome> outcomes =
        run(writes.stream().map(it -> it.in(invocation)).toList(), invocation.retry());
    Map<String, List<Bytes>> left = new LinkedHashMap<>();
    for (int i = 0; i < parts.size(); i++) {
      PlannedWrite write = writes.get(i);
      if (outcomes.get(i) instanceof Outcome.Failed) {
        listOf(left, parts.get(i).label).add(parts.get(i).json.bytes());
      } else {
        PlannedWrite.Images images = items.images(write, outcomes.get(i));
        capacity.write(write.table(), images.before(), images.after());
        metrics.add(write);
      }
    }
    return new JsonObject()
        .json("UnprocessedItems", lists(left))
        .json(ConsumedCapacity.MEMBER, capacity.list())
        .json(CollectionMetrics.MEMBER, metrics.byTable())
        .toBytes();
  }

  /** An item that does not fit an index is refused here, so that the batch writes nothing. */
  private static PlannedWrite planned(
      DynamoCall call, WriteRequest request, ConsumedCapacity capacity) {
    PlannedWrite write = request.plan(call.table(request.tableName()), capacity.wanted());
    write.item().indexes().forEach(it -> it.check(request.target(), _ -> true));
    return write;
  }

  private static List<Part<WriteRequest>> writes(String label, Input tables) {
    String name = tables.tableName(TABLES, label);
    int count = tables.count(label);
    if (count == 0 || count > MAX_WRITES) {
      tables.violation(
          "Value '{%s=[%s]}' at 'requestItems'"
              .formatted(name, count == 0 ? "" : count + " requests"),
          "Map value must satisfy constraint: [Member must have length less than or equal to 25, Member must have length greater than or equal to 1]");
      tables.check();
    }
    List<JsonSlice> json = requireNonNull(tables.list(label, 1, MAX_WRITES));
    List<Part<WriteRequest>> parts = new ArrayList<>();
    for (Input in :
        requireNonNull(tables.objects(label, 1, MAX_WRITES, "PutRequest", "DeleteRequest"))) {
      if (in.names().size() != 1) {
        throw validation("A write request must have exactly one of PutRequest and DeleteRequest");
      }
      Input put = in.object("PutRequest", "Item");
      WriteRequest request =
          put != null
              ? WriteRequest.read(Kind.PUT, name, put)
              : WriteRequest.read(
                  Kind.DELETE, name, requireNonNull(in.object("DeleteRequest", "Key")));
      parts.add(new Part<>(label, json.get(parts.size()), request));
    }
    return parts;
  }

  /** The outcomes, of which at least one is a success. */
  private List<Outcome> run(List<TableOp> ops, boolean retry) {
    requireDistinct(ops);
    List<Outcome> outcomes = items.runAll(ops, retry);
    if (outcomes.stream().allMatch(it -> ItemStore.problemIn(it) != null)) {
      throw ItemStore.error(requireNonNull(ItemStore.problemIn(outcomes.getFirst())));
    }
    return outcomes;
  }

  private static Input tablesIn(Input in, String operation) {
    Input tables = in.required(TABLES, in::map);
    if (tables.names().isEmpty()) {
      throw validation("The requestItems parameter is required for " + operation);
    }
    return tables;
  }

  private static void checkCount(List<?> parts, int most, String operation) {
    if (parts.size() > most) {
      throw validation("Too many items requested for the " + operation + " call");
    }
  }

  private static List<Bytes> listOf(Map<String, List<Bytes>> lists, String label) {
    return lists.computeIfAbsent(label, _ -> new ArrayList<>());
  }

  private static Bytes lists(Map<String, List<Bytes>> lists) {
    JsonObject json = new JsonObject();
    lists.forEach((label, list) -> json.json(label, JsonObject.array(list)));
    return json.toBytes();
  }
}
