package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Members;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What to compute over the cells that match. Each value has a name of your choice.
 *
 * <pre>{@code
 * Aggregate.where(Where.gt("fare", 0)).groupBy("city").count("trips").sum("revenue", "fare")
 * }</pre>
 */
public final class Aggregate {
  public static final Aggregate ALL = new Aggregate(Members.NONE, Members.NONE);

  private final Members members;
  private final Members values;

  private Aggregate(Members members, Members values) {
    this.members = members;
    this.values = values;
  }

  public static Aggregate where(Where where) {
    return ALL.with("where", where.toJson());
  }

  /**
   * The column to read, or {@code *} for all. The default is {@code BASE}, or all in a DynamoDB
   * table.
   */
  public Aggregate column(@Nullable String column) {
    return with("column", column);
  }

  /** Reads only the rows that have this shard key. */
  public Aggregate shardKey(@Nullable String shardKey) {
    return with("shardKey", shardKey);
  }

  public Aggregate asOf(@Nullable Instant asOf) {
    return with("asOf", asOf == null ? null : asOf.toString());
  }

  /** A stale read can run on followers, and may miss the latest writes. */
  public Aggregate consistency(Consistency consistency) {
    return with("consistency", consistency.name().toLowerCase(Locale.ROOT));
  }

  /** Makes a group for each combination of these fields' values. With none, there is one group. */
  public Aggregate groupBy(String... paths) {
    return with("groupBy", paths.length == 0 ? null : List.of(paths));
  }

  public Aggregate count(String name) {
    return value(name, "count", true);
  }

  /** Counts the values at a path that are not null. */
  public Aggregate count(String name, String path) {
    return value(name, "count", path);
  }

  public Aggregate sum(String name, String path) {
    return value(name, "sum", path);
  }

  public Aggregate min(String name, String path) {
    return value(name, "min", path);
  }

  public Aggregate max(String name, String path) {
    return value(name, "max", path);
  }

  public Aggregate avg(String name, String path) {
    return value(name, "avg", path);
  }

  /** With progress, a node works for about a second and then says where to go on. */
  Json toJson(@Nullable String after) {
    return members
        .with("values", values.toJson())
        .with("progress", true)
        .with("after", after)
        .toJson();
  }

  Json toExplain() {
    return members.with("values", values.toJson()).with("explain", true).toJson();
  }

  private Aggregate value(String name, String function, Object operand) {
    if (values.has(name)) {
      throw AttemptFailure.invalid("two values are named '" + name + "'");
    }
    return new Aggregate(members, values.with(name, Members.NONE.with(function, operand).toJson()));
  }

  private Aggregate with(String name, @Nullable Object value) {
    return new Aggregate(members.with(name, value), values);
  }
}
