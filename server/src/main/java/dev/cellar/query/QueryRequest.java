package dev.cellar.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.Limits;
import dev.cellar.api.ShardKeys;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.Filter;
import dev.cellar.filter.FilterParser;
import dev.cellar.http.JsonFields;
import dev.cellar.http.Request;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.JsonText;
import dev.cellar.json.SortKeys;
import dev.cellar.model.CellKey;
import dev.cellar.model.ReadConsistency;
import dev.cellar.util.Bytes;
import dev.cellar.util.Times;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The body of a find or an aggregate.
 *
 * @param asOf a time, or 0 for the present
 * @param progress whether a long one may answer with only a cursor
 */
record QueryRequest(
    CellQuery query,
    long asOf,
    ReadConsistency consistency,
    int limit,
    boolean explain,
    boolean progress,
    @Nullable QueryCursor after) {
  static final int MAX_SELECT = 100;

  private static final int MAX_NAME_LENGTH = 255;

  /** Only {@code where} and {@code after} may be longer. */
  private static final int MAX_MEMBER_BYTES = 256 << 10;

  private static final Set<String> COMMON =
      Set.of("column", "where", "shardKey", "asOf", "consistency", "explain", "progress", "after");

  static QueryRequest find(Bytes body, DatastoreDescriptor datastore) {
    Members members = Members.of(body, "select", "orderBy", "descending", "limit");
    JsonFields fields = members.fields;
    Projection select =
        fields.value("select").isEmpty()
            ? Projection.WHOLE
            : new Projection(paths(fields, "select", MAX_SELECT));
    return of(
        members,
        new CellQuery(
            datastore.id(),
            selection(members, datastore),
            select,
            fields.text("orderBy").map(FieldPath::parse).orElse(null),
            fields.flag("descending").orElse(false),
            null));
  }

  static QueryRequest aggregate(Bytes body, DatastoreDescriptor datastore) {
    Members members = Members.of(body, "groupBy", "values");
    Aggregation aggregation =
        new Aggregation(
            paths(members.fields, "groupBy", Aggregation.MAX_GROUP_BY), measures(members.fields));
    Selection selection = selection(members, datastore);
    return of(
        members,
        new CellQuery(datastore.id(), selection, Projection.WHOLE, null, false, aggregation));
  }

  /**
   * An index knows only the present. And its leaders would do what a stale aggregate spares them.
   */
  boolean takesIndex() {
    return asOf == 0 && (query.aggregation() == null || consistency == ReadConsistency.STRONG);
  }

  /** A body's members. {@code where} stays text, since a tree would round its numbers. */
  private record Members(JsonFields fields, Filter where) {
    static Members of(Bytes body, String... own) {
      Set<String> allowed = new HashSet<>(COMMON);
      allowed.addAll(List.of(own));
      JsonSlice json =
          JsonSlice.of(body.length() == 0 ? Bytes.utf8("{}") : JsonText.checkBody(body));
      if (json.kind() != SortKeys.Kind.OBJECT) {
        throw ProblemException.badRequest("the body must be a JSON object");
      }
      Map<String, JsonSlice> given = new HashMap<>();
      json.forEachMember((name, value) -> {
        if (!allowed.contains(name)) {
          throw JsonFields.unknown("member", JsonText.brief(name), allowed);
        }
        if (given.put(name, value) != null) {
          throw ProblemException.badRequest("the body has " + name + " twice");
        }
      });
      JsonSlice where = given.remove("where");
      ObjectNode tree = JsonFields.MAPPER.createObjectNode();
      given.forEach((name, value) -> {
        if (value.length() > MAX_MEMBER_BYTES && !name.equals("after")) {
          throw ProblemException.badRequest(name + " is far too long");
        }
        tree.set(name, JsonFields.tree(value.bytes()));
      });
      return new Members(
          new JsonFields(tree),
          where == null || where.kind() == SortKeys.Kind.NULL
              ? Filter.all()
              : FilterParser.parse(where.bytes()));
    }
  }

  private static QueryRequest of(Members members, CellQuery query) {
    JsonFields fields = members.fields;
    return new QueryRequest(
        query,
        fields.text("asOf").map(text -> Math.max(1, Times.parse("asOf", text))).orElse(0L),
        fields.choice("consistency", ReadConsistency.class).orElse(ReadConsistency.STRONG),
        fields
            .number("limit", 1, Limits.MAX_SCAN_PAGE_SIZE)
            .map(Long::intValue)
            .orElse(Request.DEFAULT_LIMIT),
        fields.flag("explain").orElse(false),
        fields.flag("progress").orElse(false),
        fields.text("after").map(text -> QueryCursor.decode(text, query)).orElse(null));
  }

  /** The columns of a table with a sort key are that key's values, so none is the usual one. */
  private static String defaultColumn(DatastoreDescriptor datastore) {
    return TableSchema.of(datastore).map(it -> it.keys().sort()).isPresent() ? "*" : "BASE";
  }

  private static Selection selection(Members members, DatastoreDescriptor datastore) {
    String column = members.fields.text("column").orElseGet(() -> defaultColumn(datastore));
    return new Selection(
        column.equals("*") ? null : CellKey.checkColumn(utf8("column", column)),
        members.where,
        members
            .fields
            .text("shardKey")
            .map(key -> oneKey(key, datastore.settings().shardKeyDelimiter()))
            .orElse(null));
  }

  /** A key may be given with its delimiter, as range partitioning shows it. */
  private static Selection.OneKey oneKey(String text, @Nullable String delimiter) {
    Bytes given = CellKey.checkName("shard key", utf8("shardKey", text));
    if (ShardKeys.of(given.array(), delimiter, true).length < given.length()) {
      throw ProblemException.badRequest(
          "shardKey is what comes before the first '%s' of a row key, not '%s'"
              .formatted(delimiter, JsonText.brief(text)));
    }
    return new Selection.OneKey(
        Bytes.wrap(ShardKeys.of(given.array(), delimiter, false)), delimiter);
  }

  private static Bytes utf8(String name, String text) {
    if (!UTF_8.newEncoder().canEncode(text)) {
      throw ProblemException.badRequest(name + " must be valid UTF-8");
    }
    return Bytes.utf8(text);
  }

  private static List<FieldPath> paths(JsonFields fields, String name, int most) {
    JsonNode list = fields.value(name).orElseGet(JsonFields.MAPPER::createArrayNode);
    if (!list.isArray()
        || list.size() > most
        || !list.valueStream().allMatch(JsonNode::isTextual)) {
      throw ProblemException.badRequest(
          "%s must be an array of up to %d paths".formatted(name, most));
    }
    return list.valueStream().map(path -> FieldPath.parse(path.asText())).distinct().toList();
  }

  private static List<Aggregation.Measure> measures(JsonFields fields) {
    JsonNode values = fields.value("values").orElseGet(JsonFields.MAPPER::createObjectNode);
    if (!values.isObject()
        || values.size() > Aggregation.MAX_VALUES
        || (values.isEmpty() && fields.value("groupBy").isEmpty())) {
      throw ProblemException.badRequest(
          "values must be an object of 1 to %d named values, such as {\"trips\":{\"count\":true}}"
              .formatted(Aggregation.MAX_VALUES));
    }
    return values.properties().stream().map(it -> measure(it.getKey(), it.getValue())).toList();
  }

  private static Aggregation.Measure measure(String name, JsonNode json) {
    if (utf8("the name of a value", name).length() > MAX_NAME_LENGTH) {
      throw ProblemException.badRequest(
          "the name of a value may have " + MAX_NAME_LENGTH + " bytes");
    }
    for (Aggregation.Kind kind : Aggregation.Kind.values()) {
      JsonNode operand = json.path(JsonFields.word(kind));
      // SQL's count(*) would count a field of that name, and give 0.
      if (json.size() == 1 && operand.isTextual() && !operand.asText().equals("*")) {
        return new Aggregation.Measure(name, kind, FieldPath.parse(operand.asText()));
      }
      if (json.size() == 1 && kind == Aggregation.Kind.COUNT && operand.booleanValue()) {
        return new Aggregation.Measure(name, kind, null);
      }
    }
    throw ProblemException.badRequest(
        "values.%s must be {\"count\":true}, or one of count, sum, min, max and avg with a path, such as {\"sum\":\"fare\"}"
            .formatted(name));
  }
}
