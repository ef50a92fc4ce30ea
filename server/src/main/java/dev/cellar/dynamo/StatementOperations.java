package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.error.ProblemException;
import dev.cellar.expression.Statement;
import dev.cellar.item.DynamoException;
import dev.cellar.item.ReturnValues;
import dev.cellar.item.WireForm;
import dev.cellar.model.Outcome;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** PartiQL: ExecuteStatement, BatchExecuteStatement and ExecuteTransaction. */
record StatementOperations(ItemStore items, ItemTransactions transactions) {
  private static final int MAX_TOKEN_LENGTH = 32_768;
  private static final String CONDITION_FAILED = "ConditionalCheckFailedException";

  /** A statement of a batch that fits its table: its operation, and the answer to its outcome. */
  private record Pending(int index, TableOp op, Function<Outcome, JsonObject> answer) {}

  /** A token that may only read is refused once a statement turns out to write. */
  List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.of("ExecuteStatement", Role.READ, this::execute)
            .taking(
                "Statement",
                "Parameters",
                "ConsistentRead",
                "NextToken",
                "Limit",
                WriteRequest.ON_FAILURE,
                ConsumedCapacity.PARAMETER),
        DynamoOperation.of("BatchExecuteStatement", Role.READ, this::batch)
            .taking("Statements", ConsumedCapacity.PARAMETER),
        DynamoOperation.of("ExecuteTransaction", Role.READ, this::transaction)
            .taking("TransactStatements", ItemTransactions.TOKEN, ConsumedCapacity.PARAMETER));
  }

  private Bytes execute(DynamoCall call) {
    Input in = call.input();
    ConsumedCapacity capacity = new ConsumedCapacity(in);
    long limit =
        requireNonNullElse(in.integer("Limit", 1, Integer.MAX_VALUE), (long) Integer.MAX_VALUE);
    String token = in.string("NextToken", 1, MAX_TOKEN_LENGTH);
    StatementRequest request = StatementRequest.read(in).get().alone();
    JsonObject answer = new JsonObject();
    List<Bytes> returned;
    if (request.statement() instanceof Statement.Select select) {
      DynamoTable table = call.tableWith(select.table(), select.index());
      SelectPlan plan = SelectPlan.of(select, table, request.consistent());
      SelectPlan.Rows rows = plan.page(new ItemReads(items.cells().router()), (int) limit, token);
      capacity.read(table, plan.index(), rows.bytesRead(), request.consistent());
      answer.string("NextToken", rows.nextToken());
      returned = rows.items();
    } else {
      call.grant().require(Role.WRITE);
      if (token != null) {
        throw validation("NextToken does not match request");
      }
      DynamoTable table = call.table(request.statement().table());
      PlannedWrite write = request.write(table).plan(table, capacity.wanted());

      Bytes item = written(request, write, () -> items.write(write, call.invocation()), capacity);
      returned = item == null ? List.of() : List.of(item);
    }
    return answer
        .json("Items", JsonObject.array(returned.stream().map(WireForm::fromStored).toList()))
        .json(ConsumedCapacity.MEMBER, capacity.one())
        .toBytes();
  }

  /** Each statement succeeds or fails by itself, unless one is in doubt. */
  private Bytes batch(DynamoCall call) {
    Input in = call.input();
    ConsumedCapacity capacity = new ConsumedCapacity(in);
    List<Supplier<StatementRequest>> given =
        statementsIn(
            in,
            "Statements",
            BatchOperations.MAX_WRITES,
            "Statement",
            "Parameters",
            "ConsistentRead",
            WriteRequest.ON_FAILURE);
    JsonObject[] responses = new JsonObject[given.size()];
    Map<Integer, StatementRequest> requests = new LinkedHashMap<>();
    for (int i = 0; i < given.size(); i++) {
      try {
        requests.put(i, given.get(i).get().alone());
      } catch (DynamoException e) {
        responses[i] = failure(e);
      }
    }
    boolean writes = writes(call, requests.values(), "batch");
    Invocation invocation = call.invocation();
    List<Pending> pending = new ArrayList<>();
    requests.forEach((index, request) -> {
      try {
        pending.add(
            pending(index, request, call.table(request.statement().table()), invocation, capacity));
      } catch (DynamoException e) {
        responses[index] = failure(writes && invocation.retry() ? Answers.inDoubt(e) : e);
      }
    });
    List<TableOp> ops = pending.stream().map(Pending::op).toList();
    BatchOperations.requireDistinct(ops);
    List<Outcome> outcomes = items.runAll(ops, writes && invocation.retry());
    for (int i = 0; i < pending.size(); i++) {
      responses[pending.get(i).index] =
          answer(call, pending.get(i), outcomes.get(i))
              .string("TableName", ops.get(i).table().name());
    }
    return new JsonObject()
        .json("Responses", JsonObject.array(Stream.of(responses).map(JsonObject::toBytes).toList()))
        .json(ConsumedCapacity.MEMBER, capacity.list())
        .toBytes();
  }

  private Pending pending(
      int index,
      StatementRequest request,
      DynamoTable table,
      Invocation invocation,
      ConsumedCapacity capacity) {
    if (request.reads()) {
      GetRequest get = request.get(table);
      return new Pending(
          index,
          get.plan(table),
          outcome -> {
            Bytes item = ItemStore.itemIn(outcome);
            capacity.get(table, item, request.consistent());
            return get.answer(item);
          });
    }
    PlannedWrite write = request.write(table).plan(table, capacity.wanted());
    return new Pending(
        index,
        write.in(invocation),
        outcome ->
            new JsonObject()
                .item(
                    "Item", written(request, write, () -> items.images(write, outcome), capacity)));
  }

  private static JsonObject answer(DynamoCall call, Pending pending, Outcome outcome) {
    try {
      return pending.answer.apply(outcome);
    } catch (ProblemException e) {
      if (e.code() == ErrorCode.DATASTORE_NOT_FOUND) {
        call.tables().refresh(); // For the next request, since the name may have passed on.
      }
      return failure(Answers.translate(e.problem()));
    } catch (DynamoException e) {
      return failure(e);
    }
  }

  private Bytes transaction(DynamoCall call) {
    Input in = call.input();
    ConsumedCapacity capacity = new ConsumedCapacity(in);
    List<StatementRequest> requests =
        statementsIn(
                in,
                "TransactStatements",
                ItemTransactions.MAX_ITEMS,
                "Statement",
                "Parameters",
                WriteRequest.ON_FAILURE)
            .stream()
            .map(Supplier::get)
            .toList();
    List<Bytes> responses = List.of();
    if (writes(call, requests, "transaction")) {
      List<WriteRequest> writes =
          transactions.unlessCommitted(
              call,
              () ->
                  requests.stream()
                      .map(it -> it.write(call.table(it.statement().table())))
                      .toList());
      if (writes.stream().anyMatch(it -> it.returning() != ReturnValues.NONE)) {
        throw validation("RETURNING clause is not supported in ExecuteTransaction.");
      }
      transactions.write(
          call,
          writes,
          capacity,
          (index, reason) ->
              requests.get(index).inserts() && reason.code().equals(CancellationReason.CONDITION)
                  ? new CancellationReason(
                      "DuplicateItem", StatementRequest.DUPLICATE, reason.item())
                  : reason);
    } else {
      responses =
          transactions.get(
              call,
              requests.stream().map(it -> it.get(call.table(it.statement().table()))).toList(),
              capacity);
    }
    return new JsonObject()
        .json("Responses", JsonObject.array(responses))
        .json(ConsumedCapacity.MEMBER, capacity.list())
        .toBytes();
  }

  /** The stored item that a write returns, if any. */
  private static @Nullable Bytes written(
      StatementRequest request,
      PlannedWrite write,
      Supplier<PlannedWrite.Images> result,
      ConsumedCapacity capacity) {
    try {
      PlannedWrite.Images images = result.get();
      capacity.write(write.table(), images.before(), images.after());
      return write.returned(images);
    } catch (DynamoException e) {
      throw request.inserts() && e.type().equals(CONDITION_FAILED)
          ? new DynamoException("DuplicateItemException", StatementRequest.DUPLICATE, e.members())
          : e;
    }
  }

  /** Whether the statements write, which the caller must then be allowed. They may not read too. */
  private static boolean writes(
      DynamoCall call, Collection<StatementRequest> requests, String what) {
    if (requests.stream().allMatch(StatementRequest::reads)) {
      return false;
    }
    if (requests.stream().anyMatch(StatementRequest::reads)) {
      throw validation(
          "Read and write requests together in the same " + what + " is not supported.");
    }
    call.grant().require(Role.WRITE);
    return true;
  }

  /** The response to a statement of a batch that has certainly done nothing. */
  private static JsonObject failure(DynamoException error) {
    String code =
        switch (error.type()) {
          case Answers.INTERNAL -> throw error;
          case DynamoException.VALIDATION, DynamoException.SERIALIZATION -> "ValidationError";
          case "ThrottlingException", Answers.UNAVAILABLE -> "ThrottlingError";
          default -> error.type().replaceFirst("Exception$", "");
        };
    return new JsonObject()
        .json(
            "Error",
            new JsonObject()
                .string("Code", code)
                .string("Message", error.message())
                .json("Item", error.members().get("Item"))
                .toBytes());
  }

  private static List<Supplier<StatementRequest>> statementsIn(
      Input in, String name, int most, String... members) {
    List<Input> statements = in.required(name, it -> in.objects(it, 1, most, members));
    in.check();
    return statements.stream().map(StatementRequest::read).toList();
  }
}
