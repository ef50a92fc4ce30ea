package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;

import dev.cellar.expression.Expressions;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.item.DocumentPath;
import dev.cellar.item.ItemProjection;
import dev.cellar.item.Operand;
import dev.cellar.item.WireForm;
import dev.cellar.json.JsonBuffer;
import dev.cellar.json.JsonSlice;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a Query or a Scan gives of the items that it reads. */
record ItemOutput(
    @Nullable Select select, @Nullable Filter filter, @Nullable ItemProjection projection) {
  enum Select {
    SPECIFIC_ATTRIBUTES,
    COUNT,
    ALL_ATTRIBUTES,
    ALL_PROJECTED_ATTRIBUTES
  }

  /** Reads the last of a request's expressions. */
  static ItemOutput read(Input in, @Nullable Select select, Expressions expressions) {
    Filter filter = expressions.condition(Expressions.FILTER);
    ItemProjection projection = expressions.projection();
    expressions.checkAllUsed();
    if (select == Select.SPECIFIC_ATTRIBUTES && projection == null) {
      throw validation(
          "Must specify the AttributesToGet or ProjectionExpression when choosing to get SPECIFIC_ATTRIBUTES");
    }
    if (select != null && select != Select.SPECIFIC_ATTRIBUTES && projection != null) {
      throw validation(
          "Cannot specify the %s when choosing to get %s"
              .formatted(
                  in.has(Expressions.PROJECTION) ? Expressions.PROJECTION : "AttributesToGet",
                  select == Select.COUNT ? "only the Count" : select));
    }
    if (select == Select.ALL_PROJECTED_ATTRIBUTES && !in.has("IndexName")) {
      throw validation(
          "ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an IndexName");
    }
    return new ItemOutput(select, filter, projection);
  }

  /** The attributes that its filter looks at. */
  List<String> filtered() {
    return filter == null ? List.of() : attributes(filter).toList();
  }

  /**
   * Whether it returns more than an index projects. Only a local index can give that.
   *
   * <p>A filter sees only what is projected. As in DynamoDB, a query is refused if it names more,
   * and a scan finds it missing. A scan of whole items is refused too, since it could show an
   * attribute that its filter took to be missing.
   */
  boolean needsWholeItems(DynamoTable.@Nullable Index index, boolean query) {
    if (index == null || index.spec().included() == null) {
      return false;
    }
    List<String> lacking =
        projection == null
            ? List.of()
            : unprojected(index, projection.paths().stream().map(DocumentPath::attribute));
    boolean whole = select == Select.ALL_ATTRIBUTES || !lacking.isEmpty();
    if (whole && !index.spec().local()) {
      throw invalid(
          lacking.isEmpty()
              ? "Select type ALL_ATTRIBUTES is not supported for global secondary index %s because its projection type is not ALL"
                  .formatted(index.name())
              : "Global secondary index %s does not project %s".formatted(index.name(), lacking));
    }
    List<String> unseen = unprojected(index, filtered().stream());
    if ((query || whole) && !unseen.isEmpty()) {
      throw invalid(
          "Secondary index %s does not project one or more filter attributes: %s"
              .formatted(index.name(), unseen));
    }
    return whole;
  }

  /** The items and their counts. */
  JsonObject of(List<Bytes> items) {
    FilterMatcher matcher = filter == null ? null : new FilterMatcher(filter);
    List<Bytes> passed = matcher == null ? items : items.stream().filter(matcher::matches).toList();
    int storedBytes = 0;
    for (Bytes item : select == Select.COUNT ? List.<Bytes>of() : passed) {
      storedBytes += item.length();
    }
    JsonObject answer = new JsonObject(2 * storedBytes + 128);
    answer.member("Count").number(passed.size());
    answer.member("ScannedCount").number(items.size());
    if (select != Select.COUNT) {
      JsonBuffer out = answer.member("Items").append('[');
      for (int i = 0; i < passed.size(); i++) {
        WireForm.appendItem(shown(passed.get(i)), i == 0 ? out : out.append(','));
      }
      out.append(']');
    }
    return answer;
  }

  private JsonSlice shown(Bytes item) {
    return JsonSlice.of(projection == null ? item : projection.apply(JsonSlice.of(item)));
  }

  private static List<String> unprojected(DynamoTable.Index index, Stream<String> attributes) {
    return attributes.filter(it -> !index.spec().projects(it)).distinct().toList();
  }

  private static Stream<String> attributes(Filter filter) {
    return switch (filter) {
      case Filter.And(var parts) -> parts.stream().flatMap(ItemOutput::attributes);
      case Filter.Or(var parts) -> parts.stream().flatMap(ItemOutput::attributes);
      case Filter.Not(var part) -> attributes(part);
      case Filter.Item(var test) -> test.operands().stream().flatMap(ItemOutput::attributes);
      case Filter.Field _ -> throw new IllegalArgumentException("no expression has a field");
    };
  }

  private static Stream<String> attributes(Operand operand) {
    return switch (operand) {
      case DocumentPath path -> Stream.of(path.attribute());
      case Operand.Computed(var _, var arguments) ->
          arguments.stream().flatMap(ItemOutput::attributes);
      case Operand.Constant _ -> Stream.empty();
    };
  }
}
