package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.expression.Statement;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.item.AttributeValue;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemSize;
import dev.cellar.item.ItemTest;
import dev.cellar.item.ItemTest.Operator;
import dev.cellar.item.ItemUpdate;
import dev.cellar.item.ReturnValues;
import dev.cellar.item.StoredForm;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellOp.Kind;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One statement of a request, and the request for one item that it stands for. */
record StatementRequest(Statement statement, boolean consistent, boolean returnsRefused) {
  static final String DUPLICATE = "Duplicate primary key exists in table";

  private static final int MAX_LENGTH = 8192;

  /** Refuses a request that has broken a constraint. What it gives refuses a bad statement. */
  static Supplier<StatementRequest> read(Input in) {
    String text = in.required("Statement", it -> in.string(it, 1, MAX_LENGTH));
    List<JsonSlice> parameters =
        requireNonNullElse(in.list("Parameters", 1, MAX_LENGTH), List.of());
    boolean consistent = in.flag("ConsistentRead");
    boolean returnsRefused = WriteRequest.returnsRefused(in);
    in.check();
    return () -> {
      Statement statement =
          Statement.parse(text, parameters.stream().map(WireForm::valueToStored).toList());
      return new StatementRequest(statement, consistent, returnsRefused);
    };
  }

  boolean reads() {
    return statement instanceof Statement.Select;
  }

  /** Whether a failed condition means that its item exists. */
  boolean inserts() {
    return statement instanceof Statement.Insert;
  }

  /** Outside a transaction, there is nothing for an {@code EXISTS} to guard. */
  StatementRequest alone() {
    if (statement instanceof Statement.Exists) {
      throw validation("EXISTS can only be used in ExecuteTransaction write requests.");
    }
    return this;
  }

  /** For a select, which must name one item. */
  GetRequest get(DynamoTable table) {
    Statement.Select select = (Statement.Select) statement;
    Map<String, AttributeValue> key = new WhereKeys(select.where()).key(table.keys());
    if (key == null || select.index() != null) {
      throw validation(
          "Select statements in a batch or a transaction must specify the primary key in the where clause.");
    }
    FilterMatcher matcher = new FilterMatcher(select.where());
    return new GetRequest(
        table.name(), key, item -> matcher.matches(item) ? SelectPlan.columns(select, item) : null);
  }

  /** For any other statement. A delete of an absent item succeeds, and an update of one fails. */
  WriteRequest write(DynamoTable table) {
    Filter absent =
        new Filter.Item(
            new ItemTest(
                Operator.NOT_EXISTS, List.of(DocumentPath.of(table.keys().partition().name()))));
    return switch (statement) {
      case Statement.Insert(_, var item) ->
          write(Kind.PUT, ItemSize.check(item), absent, null, ReturnValues.NONE);
      case Statement.Update(_, var update, var where, var returning) ->
          write(Kind.UPDATE, key(table, where), where, update, returning);
      case Statement.Delete(_, var where, var returning) ->
          write(
              Kind.DELETE,
              key(table, where),
              new Filter.Or(List.of(absent, where)),
              null,
              returning);
      case Statement.Exists(_, var where) ->
          write(Kind.CHECK, key(table, where), where, null, ReturnValues.NONE);
      case Statement.Select _ -> throw new IllegalStateException("a select writes nothing");
    };
  }

  private WriteRequest write(
      Kind kind,
      Bytes target,
      Filter condition,
      @Nullable ItemUpdate update,
      ReturnValues returning) {
    return new WriteRequest(
        kind, statement.table(), target, condition, update, returning, returnsRefused);
  }

  private static Bytes key(DynamoTable table, Filter where) {
    Map<String, AttributeValue> key = new WhereKeys(where).key(table.keys());
    if (key == null) {
      throw validation("Where clause does not contain a mandatory equality on all key attributes");
    }
    return StoredForm.writeItem(key);
  }
}
