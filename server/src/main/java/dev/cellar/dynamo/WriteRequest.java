package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;

import dev.cellar.expression.Expressions;
import dev.cellar.filter.Filter;
import dev.cellar.item.ItemKey;
import dev.cellar.item.ItemSize;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.ReturnValues;
import dev.cellar.item.StoredForm;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellOp.Kind;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.ItemWrite.IndexKeys;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A put, an update, a delete or a check of one item, before its table is known.
 *
 * @param target the item of a put, and else the key, in the stored form
 * @param returnsRefused whether a failed condition is to show the item
 */
record WriteRequest(
    Kind kind,
    String tableName,
    Bytes target,
    @Nullable Filter condition,
    @Nullable ItemUpdate update,
    ReturnValues returning,
    boolean returnsRefused) {
  static final String ON_FAILURE = "ReturnValuesOnConditionCheckFailure";

  private enum OnFailure {
    ALL_OLD,
    NONE
  }

  /** The parameters of each kind that a transaction takes too, with any others. */
  static String[] parameters(Kind kind, String... more) {
    return Stream.of(
            Stream.of(
                "TableName", kind == Kind.PUT ? "Item" : "Key", Expressions.CONDITION, ON_FAILURE),
            Stream.of("ExpressionAttributeNames", "ExpressionAttributeValues"),
            kind == Kind.UPDATE ? Stream.of(Expressions.UPDATE) : Stream.<String>empty(),
            Stream.of(more))
        .flatMap(it -> it)
        .toArray(String[]::new);
  }

  static WriteRequest read(Kind kind, String tableName, Input in) {
    ReturnValues returning = in.choice("ReturnValues", ReturnValues.NONE);
    boolean returnsRefused = returnsRefused(in);
    JsonSlice given = in.required(kind == Kind.PUT ? "Item" : "Key", in::json);
    in.check();
    Bytes target = ItemSize.check(WireForm.toStored(given));
    if (kind != Kind.UPDATE
        && returning != ReturnValues.NONE
        && returning != ReturnValues.ALL_OLD) {
      throw validation("ReturnValues can only be ALL_OLD or NONE");
    }
    Expressions expressions =
        kind == Kind.UPDATE
            ? in.expressions(Expressions.UPDATE, Expressions.CONDITION)
            : in.expressions(Expressions.CONDITION);
    ItemUpdate update = kind == Kind.UPDATE ? expressions.update() : null;
    Filter condition = expressions.condition(Expressions.CONDITION);
    expressions.checkAllUsed();
    return new WriteRequest(kind, tableName, target, condition, update, returning, returnsRefused);
  }

  static boolean returnsRefused(Input in) {
    return in.choice(ON_FAILURE, OnFailure.NONE) == OnFailure.ALL_OLD;
  }

  long expressionBytes() {
    return (condition == null ? 0 : condition.bytes()) + (update == null ? 0 : update.bytes());
  }

  /**
   * Checks it against its table. A put that does not fit an index is left for its shard to refuse,
   * since an earlier attempt may have written it before the index was added.
   *
   * @param metered whether its capacity is wanted, which takes the item before and after
   */
  PlannedWrite plan(DynamoTable table, boolean metered) {
    JsonSlice json = JsonSlice.of(target);
    ItemKey key =
        kind == Kind.PUT ? table.keys().keyOf(json) : table.keys().key(StoredForm.readItem(json));
    for (KeyAttribute attribute : table.keys().attributes()) {
      if (touches(attribute)) {
        throw invalid(
            "Cannot update attribute " + attribute.name() + ". This attribute is part of the key");
      }
    }
    List<IndexKeys> touched = new ArrayList<>(0);
    for (DynamoTable.Index index : table.indexes()) {
      IndexKeys keys = new IndexKeys(index.name(), index.spec().keys());
      if (keys.keys().attributes().stream().anyMatch(this::touches)
          || ((kind == Kind.PUT || kind == Kind.UPDATE) && !keys.fits(target))) {
        touched.add(keys);
      }
    }
    boolean old = returning == ReturnValues.ALL_OLD || returning == ReturnValues.UPDATED_OLD;
    ItemWrite item =
        new ItemWrite(
            condition,
            update,
            touched,
            metered || old,
            update != null && (metered || (!old && returning != ReturnValues.NONE)),
            returnsRefused,
            0);
    Bytes body = kind == Kind.PUT || kind == Kind.UPDATE ? target : null;
    return new PlannedWrite(
        this, table, key, CellOp.ofItem(kind, DynamoTable.cell(key), body, item));
  }

  private boolean touches(KeyAttribute attribute) {
    return update != null && update.touches(attribute.name());
  }
}
