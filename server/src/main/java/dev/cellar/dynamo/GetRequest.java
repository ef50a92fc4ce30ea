package dev.cellar.dynamo;

import dev.cellar.expression.Expressions;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellOp;
import dev.cellar.util.Bytes;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The read of one item by its key, before its table is known.
 *
 * @param shape makes what is returned of a stored item, or null if that is not to be returned
 */
record GetRequest(
    String tableName, Map<String, AttributeValue> key, Function<Bytes, @Nullable Bytes> shape) {
  /** Reads the {@code Key} and the projection. */
  static GetRequest read(String tableName, Input in) {
    JsonSlice key = in.required("Key", in::json);
    in.check();
    return new GetRequest(tableName, WireForm.readItem(key), shapeIn(in));
  }

  static Function<Bytes, @Nullable Bytes> shapeIn(Input in) {
    Expressions expressions = in.expressions(Expressions.PROJECTION);
    ItemProjection projection = expressions.projection();
    expressions.checkAllUsed();
    return projection == null ? item -> item : item -> projection.apply(JsonSlice.of(item));
  }

  TableOp plan(DynamoTable table) {
    return new TableOp(table, CellOp.get(DynamoTable.cell(table.keys().key(key))));
  }

  /**
   * An object whose {@code Item} is what the request wants of a stored one, unless that is null.
   */
  JsonObject answer(@Nullable Bytes item) {
    Bytes shaped = item == null ? null : shape.apply(item);
    return new JsonObject(shaped == null ? 16 : 16 + 2 * shaped.length()).item("Item", shaped);
  }
}
