package dev.cellar.dynamo;

import static dev.cellar.expression.Expressions.FILTER;
import static dev.cellar.expression.Expressions.KEY_CONDITION;
import static dev.cellar.expression.Expressions.PROJECTION;
import static dev.cellar.item.DynamoException.validation;

import dev.cellar.auth.Grant.Role;
import dev.cellar.expression.Expressions;
import dev.cellar.filter.Filter;
import dev.cellar.http.meters.Action;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.KeySchema;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Query and Scan. */
record QueryOperations(ShardRouter router) {
  private static final int MAX_SEGMENTS = 1_000_000;
  private static final List<String> SHARED =
      List.of(
          "TableName",
          "IndexName",
          "Select",
          "AttributesToGet",
          "Limit",
          "ConsistentRead",
          "ConditionalOperator",
          "ExclusiveStartKey",
          ConsumedCapacity.PARAMETER,
          PROJECTION,
          FILTER,
          "ExpressionAttributeNames",
          "ExpressionAttributeValues");

  /** The parameters that both have, apart from expressions. */
  private record Paging(
      String table,
      @Nullable String index,
      ConsumedCapacity capacity,
      ItemOutput.@Nullable Select select,
      boolean consistent,
      @Nullable JsonSlice start) {
    static Paging read(Input in) {
      return new Paging(
          in.tableName(),
          in.name("IndexName"),
          new ConsumedCapacity(in),
          in.choice("Select", ItemOutput.Select.class),
          in.flag("ConsistentRead"),
          in.json("ExclusiveStartKey"));
    }
  }

  List<DynamoOperation> operations() {
    return List.of(
        DynamoOperation.of("Query", Role.READ, this::query)
            .taking(with("KeyConditions", "QueryFilter", "ScanIndexForward", KEY_CONDITION))
            .countedAs(Action.QUERY),
        DynamoOperation.of("Scan", Role.READ, this::scan)
            .taking(with("ScanFilter", "Segment", "TotalSegments"))
            .countedAs(Action.SCAN));
  }

  private Bytes query(DynamoCall call) {
    Input in = call.input();
    Paging paging = Paging.read(in);
    Long limit = in.integer("Limit", Long.MIN_VALUE, Integer.MAX_VALUE);
    if (limit != null && limit < 1) {
      in.violation("Value at 'Limit'", "Member must have value greater than or equal to 1");
    }
    boolean descending = Boolean.FALSE.equals(in.bool("ScanIndexForward"));
    Expressions expressions = in.expressions(PROJECTION, FILTER, KEY_CONDITION);
    Filter keyFilter = expressions.condition(KEY_CONDITION);
    if (keyFilter == null) {
      throw validation(
          "Either the KeyConditions or KeyConditionExpression parameter must be specified in the request.");
    }
    ItemOutput output = ItemOutput.read(in, paging.select, expressions);
    DynamoTable table = call.tableWith(paging.table, paging.index);
    DynamoTable.Index index =
        paging.index == null ? null : table.readable(paging.index, paging.consistent);
    KeySchema keys = index == null ? table.keys() : index.spec().keys();
    KeyCondition condition = KeyCondition.of(keyFilter, keys);
    for (String attribute : output.filtered()) {
      if (keys.has(attribute)) {
        throw validation(
            "%s can only contain non-primary key attributes: Primary key attribute: %s"
                .formatted(in.has(FILTER) ? "Filter Expression" : "QueryFilter", attribute));
      }
    }
    return page(paging, ItemRange.query(table, index, condition, descending), limit, output);
  }

  private Bytes scan(DynamoCall call) {
    Input in = call.input();
    Paging paging = Paging.read(in);
    Long limit = in.integer("Limit", 1, Integer.MAX_VALUE);
    Long segment = in.integer("Segment", 0, MAX_SEGMENTS - 1);
    Long segments = in.integer("TotalSegments", 1, MAX_SEGMENTS);
    Expressions expressions = in.expressions(PROJECTION, FILTER);
    checkSegment(segment, segments);
    ItemOutput output = ItemOutput.read(in, paging.select, expressions);
    DynamoTable table = call.tableWith(paging.table, paging.index);
    DynamoTable.Index index =
        paging.index == null ? null : table.readable(paging.index, paging.consistent);
    ItemRange range =
        segment == null || segments == null
            ? ItemRange.scan(table, index, 0, 1)
            : ItemRange.scan(table, index, segment.intValue(), segments.intValue());
    return page(paging, range, limit, output);
  }

  private Bytes page(Paging paging, ItemRange all, @Nullable Long limit, ItemOutput output) {
    boolean whole = output.needsWholeItems(all.index(), all.partition() != null);
    ItemRange range = paging.start == null ? all : all.after(WireForm.readItem(paging.start));
    ItemReads.Page page =
        new ItemReads(router)
            .page(range, limit == null ? Integer.MAX_VALUE : limit.intValue(), whole);
    JsonObject answer = output.of(page.items());
    Map<String, AttributeValue> last = page.lastKey();
    if (paging.capacity.wanted()) {
      paging.capacity.read(range.table(), range.index(), page.bytes(), paging.consistent);
    }
    return answer
        .json("LastEvaluatedKey", last == null ? null : WireForm.writeItem(last))
        .json(ConsumedCapacity.MEMBER, paging.capacity.one())
        .toBytes();
  }

  private static void checkSegment(@Nullable Long segment, @Nullable Long segments) {
    if (segment != null && segments == null) {
      throw validation(
          "The TotalSegments parameter is required but was not present in the request when Segment parameter is present");
    }
    if (segment == null && segments != null) {
      throw validation(
          "The Segment parameter is required but was not present in the request when parameter TotalSegments is present");
    }
    if (segment != null && segments != null && segment >= segments) {
      throw validation(
          "The Segment parameter is zero-based and must be less than parameter TotalSegments: Segment: %d is not less than TotalSegments: %d"
              .formatted(segment, segments));
    }
  }

  private static String[] with(String... own) {
    return Stream.concat(SHARED.stream(), Stream.of(own)).toArray(String[]::new);
  }
}
