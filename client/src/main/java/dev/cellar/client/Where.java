package dev.cellar.client;

import dev.cellar.client.internal.RequestWriter;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A condition on a body, for finding cells or for guarding a write. Paths are dotted, such as
 * {@code driver.id}, and values are mapped as by {@link Json#from(Object)}. An array stands for
 * each of its elements.
 *
 * <pre>{@code
 * Where.eq("payment", "cash").and(Where.gt("fare", 50).or(Where.missing("tip")))
 * }</pre>
 */
public final class Where {
  /** Matches every body. */
  public static final Where ALL = parse(Json.parse("{}"));

  private static final String AND = "$and";
  private static final String OR = "$or";

  private final Json json;

  /** What joins {@link #parts}, so that a chain of them stays one level deep. */
  private final @Nullable String connective;

  private final List<Where> parts;

  private Where(Json json, @Nullable String connective, List<Where> parts) {
    this.json = json;
    this.connective = connective;
    this.parts = parts;
  }

  /** Takes a condition in the form of the HTTP API. A node checks it when it is used. */
  public static Where parse(Json where) {
    return new Where(where, null, List.of());
  }

  /** Null stands for JSON's null, which a missing field is not. */
  public static Where eq(String path, @Nullable Object value) {
    return compare(path, "eq", value);
  }

  /** Also matches if the field is missing. In an array, no element may be equal. */
  public static Where ne(String path, @Nullable Object value) {
    return compare(path, "ne", value);
  }

  public static Where gt(String path, Object bound) {
    return compare(path, "gt", bound);
  }

  public static Where gte(String path, Object bound) {
    return compare(path, "gte", bound);
  }

  public static Where lt(String path, Object bound) {
    return compare(path, "lt", bound);
  }

  public static Where lte(String path, Object bound) {
    return compare(path, "lte", bound);
  }

  /** At least {@code from} and below {@code to}. In an array, one element must be both. */
  public static Where range(String path, Object from, Object to) {
    return field(path, out -> out.field("gte", Json.from(from)).field("lt", Json.from(to)));
  }

  public static Where in(String path, Collection<?> values) {
    return compare(path, "in", values);
  }

  public static Where exists(String path) {
    return compare(path, "exists", true);
  }

  public static Where missing(String path) {
    return compare(path, "exists", false);
  }

  public static Where prefix(String path, String start) {
    return compare(path, "prefix", start);
  }

  /** The field is a string that has this one in it. */
  public static Where contains(String path, String part) {
    return compare(path, "contains", part);
  }

  /** Also matches if the fields that the condition names are missing. */
  public static Where not(Where condition) {
    return parse(new RequestWriter(64).open('{').field("$not", condition.json).close('}').toJson());
  }

  /** The path through members with exactly these names, which may hold dots or start with $. */
  public static String path(String... names) {
    return Stream.of(names)
        .map(name -> (name.startsWith("$") ? "\\" : "") + name.replace(".", "\\."))
        .collect(Collectors.joining("."));
  }

  public Where and(Where other) {
    return equals(ALL) ? other : other.equals(ALL) ? this : join(AND, other);
  }

  public Where or(Where other) {
    return join(OR, other);
  }

  /** The form of the HTTP API. */
  public Json toJson() {
    return json;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Where where && json.equals(where.json);
  }

  @Override
  public int hashCode() {
    return json.hashCode();
  }

  @Override
  public String toString() {
    return json.text();
  }

  private static Where compare(String path, String operator, @Nullable Object operand) {
    return field(path, out -> out.field(operator, Json.from(operand)));
  }

  /** A path is never taken for a connective. */
  private static Where field(String path, Consumer<RequestWriter> operands) {
    RequestWriter out = new RequestWriter(64).open('{');
    operands.accept(out.name(path.startsWith("$") ? "\\" + path : path).open('{'));
    return parse(out.close('}').close('}').toJson());
  }

  private Where join(String by, Where other) {
    List<Where> all = Stream.concat(partsFor(by), other.partsFor(by)).toList();
    RequestWriter out = new RequestWriter(128).open('{').name(by).open('[');
    all.forEach(part -> out.value(part.json));
    return new Where(out.close(']').close('}').toJson(), by, all);
  }

  private Stream<Where> partsFor(String by) {
    return by.equals(connective) ? parts.stream() : Stream.of(this);
  }
}
