package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.RequestWriter;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which cells to find through an index. Values are mapped as by {@link Json#from(Object)}.
 *
 * <pre>{@code
 * Query.where("city", "Pune").gte("fare", 10).lt("fare", 20).descending(true)
 * }</pre>
 */
public final class Query {
  /** No conditions yet. An index needs one on its first field. */
  public static final Query ANY =
      new Query(Map.of(), false, Consistency.STRONG, ScanOptions.MAX_PAGE_SIZE);

  private final Map<String, Map<String, Json>> conditions;
  private final boolean descending;
  private final Consistency consistency;
  private final int pageSize;

  private Query(
      Map<String, Map<String, Json>> conditions,
      boolean descending,
      Consistency consistency,
      int pageSize) {
    this.conditions = conditions;
    this.descending = descending;
    this.consistency = consistency;
    this.pageSize = pageSize;
  }

  public static Query where(String field, @Nullable Object value) {
    return ANY.eq(field, value);
  }

  /** The field, or one of its elements, equals the value. Null stands for JSON's null. */
  public Query eq(String field, @Nullable Object value) {
    return with(field, "eq", value);
  }

  public Query gt(String field, Object bound) {
    return with(field, "gt", bound);
  }

  public Query gte(String field, Object bound) {
    return with(field, "gte", bound);
  }

  public Query lt(String field, Object bound) {
    return with(field, "lt", bound);
  }

  public Query lte(String field, Object bound) {
    return with(field, "lte", bound);
  }

  public Query descending(boolean descending) {
    return new Query(conditions, descending, consistency, pageSize);
  }

  /** A stale query does not wait for the index, so it may miss the latest writes. */
  public Query consistency(Consistency consistency) {
    return new Query(conditions, descending, consistency, pageSize);
  }

  public Query pageSize(int pageSize) {
    return new Query(conditions, descending, consistency, pageSize);
  }

  Json toJson(@Nullable String after) {
    RequestWriter body = new RequestWriter(256).open('{').name("where").open('{');
    conditions.forEach((field, operands) -> {
      body.name(field).open('{');
      operands.forEach(body::field);
      body.close('}');
    });
    return body.close('}')
        .field("descending", descending)
        .field("consistency", consistency.name().toLowerCase(Locale.ROOT))
        .field("limit", pageSize)
        .field("after", after)
        .close('}')
        .toJson();
  }

  private Query with(String field, String operator, @Nullable Object value) {
    Map<String, Json> operands = new HashMap<>(conditions.getOrDefault(field, Map.of()));
    if (operands.put(operator, Json.from(value)) != null) {
      throw AttemptFailure.invalid("the condition on '" + field + "' has " + operator + " twice");
    }
    Map<String, Map<String, Json>> more = new HashMap<>(conditions);
    more.put(field, operands);
    return new Query(more, descending, consistency, pageSize);
  }
}
