package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNull;

import dev.cellar.auth.Grant.Role;
import dev.cellar.expression.Expressions;
import dev.cellar.http.meters.Action;
import dev.cellar.model.CellOp.Kind;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** TransactGetItems and TransactWriteItems. */
record TransactOperations(ItemTransactions transactions) {
  private static final String ITEMS = "TransactItems";

  /** A shard is sent each use of a name or a value, and one message may carry all the items. */
  private static final int MAX_EXPRESSION_BYTES = 16 << 20;

  private static final Map<String, Kind> KINDS =
      Map.of(
          "ConditionCheck",
          Kind.CHECK,
          "Put",
          Kind.PUT,
          "Update",
          Kind.UPDATE,
          "Delete",
          Kind.DELETE);

  List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.of("TransactGetItems", Role.READ, this::get)
            .taking(ITEMS, ConsumedCapacity.PARAMETER)
            .countedAs(Action.BATCH),
        DynamoOperation.of("TransactWriteItems", Role.WRITE, this::write)
            .taking(
                ITEMS,
                ItemTransactions.TOKEN,
                ConsumedCapacity.PARAMETER,
                CollectionMetrics.PARAMETER)
            .countedAs(Action.BATCH));
  }

  private Bytes get(DynamoCall call) {
    ConsumedCapacity capacity = new ConsumedCapacity(call.input());
    List<GetRequest> requests = new ArrayList<>();
    for (Input item : itemsIn(call.input(), "Get")) {
      Input in =
          item.required(
              "Get",
              it ->
                  item.object(
                      it, "TableName", "Key", Expressions.PROJECTION, "ExpressionAttributeNames"));
      requests.add(GetRequest.read(in.tableName(), in));
    }
    return new JsonObject()
        .json("Responses", JsonObject.array(transactions.get(call, requests, capacity)))
        .json(ConsumedCapacity.MEMBER, capacity.list())
        .toBytes();
  }

  private Bytes write(DynamoCall call) {
    ConsumedCapacity capacity = new ConsumedCapacity(call.input());
    CollectionMetrics metrics = new CollectionMetrics(call.input());
    List<WriteRequest> requests = new ArrayList<>();
    long bytes = 0;
    for (Input item : itemsIn(call.input(), KINDS.keySet().toArray(String[]::new))) {
      requests.add(request(item));
      bytes += requests.getLast().expressionBytes();
      if (bytes > MAX_EXPRESSION_BYTES) {
        throw validation(
            "The names and values of a transaction, counted once for each use, exceed 16 MB");
      }
    }
    transactions.write(call, requests, capacity, (_, reason) -> reason).forEach(metrics::add);
    return new JsonObject()
        .json(ConsumedCapacity.MEMBER, capacity.list())
        .json(CollectionMetrics.MEMBER, metrics.byTable())
        .toBytes();
  }

  private static WriteRequest request(Input item) {
    if (item.names().size() != 1) {
      throw validation("TransactItems can only contain one of Check, Put, Update or Delete");
    }
    String member = item.names().iterator().next();
    Kind kind = requireNonNull(KINDS.get(member));
    Input in = requireNonNull(item.object(member, WriteRequest.parameters(kind)));
    if (kind == Kind.CHECK || kind == Kind.UPDATE) {
      in.required(kind == Kind.CHECK ? Expressions.CONDITION : Expressions.UPDATE, in::raw);
    }
    return WriteRequest.read(kind, in.tableName(), in);
  }

  private static List<Input> itemsIn(Input in, String... members) {
    List<Input> items =
        in.required(ITEMS, it -> in.objects(it, 1, ItemTransactions.MAX_ITEMS, members));
    in.check();
    return items;
  }
}
