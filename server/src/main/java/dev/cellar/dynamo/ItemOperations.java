package dev.cellar.dynamo;

import dev.cellar.auth.Grant.Role;
import dev.cellar.expression.Expressions;
import dev.cellar.http.meters.Action;
import dev.cellar.model.CellOp.Kind;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.stream.Stream;

/** GetItem, PutItem, UpdateItem and DeleteItem. */
record ItemOperations(ItemStore items) {
  List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.of("GetItem", Role.READ, this::get)
            .taking(
                "TableName",
                "Key",
                "ConsistentRead",
                "AttributesToGet",
                Expressions.PROJECTION,
                "ExpressionAttributeNames",
                ConsumedCapacity.PARAMETER)
            .countedAs(Action.GET)
            .triedQuickly(),
        writing("PutItem", Kind.PUT).countedAs(Action.PUT),
        writing("UpdateItem", Kind.UPDATE, "AttributeUpdates").countedAs(Action.PATCH),
        writing("DeleteItem", Kind.DELETE).countedAs(Action.DELETE));
  }

  private DynamoOperation writing(String name, Kind kind, String... own) {
    String[] shared =
        WriteRequest.parameters(
            kind,
            "Expected",
            "ConditionalOperator",
            "ReturnValues",
            ConsumedCapacity.PARAMETER,
            CollectionMetrics.PARAMETER);
    return DynamoOperation.of(name, Role.WRITE, call -> write(kind, call))
        .taking(Stream.concat(Stream.of(shared), Stream.of(own)).toArray(String[]::new));
  }

  private Bytes get(DynamoCall call) {
    Input in = call.input();
    String name = in.tableName();
    ConsumedCapacity capacity = new ConsumedCapacity(in);
    boolean consistent = in.flag("ConsistentRead");
    GetRequest request = GetRequest.read(name, in);
    DynamoTable table = call.table(name);
    Bytes item = items.get(request.plan(table));
    capacity.get(table, item, consistent);
    return request.answer(item).json(ConsumedCapacity.MEMBER, capacity.one()).toBytes();
  }

  private Bytes write(Kind kind, DynamoCall call) {
    Input in = call.input();
    String name = in.tableName();
    ConsumedCapacity capacity = new ConsumedCapacity(in);
    CollectionMetrics metrics = new CollectionMetrics(in);
    PlannedWrite write =
        WriteRequest.read(kind, name, in).plan(call.table(name), capacity.wanted());
    PlannedWrite.Images images = items.write(write, call.invocation());
    capacity.write(write.table(), images.before(), images.after());
    metrics.add(write);
    return new JsonObject()
        .item("Attributes", write.returned(images))
        .json(ConsumedCapacity.MEMBER, capacity.one())
        .json(CollectionMetrics.MEMBER, metrics.one())
        .toBytes();
  }
}
