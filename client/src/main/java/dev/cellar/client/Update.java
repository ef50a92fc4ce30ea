package dev.cellar.client;

import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.RequestWriter;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Steps that change a body in place, all or none: those of RFC 6902, and {@code incr} and {@code
 * append}. An absent cell counts as <code>{}</code>.
 *
 * <p>A path that is empty or starts with a slash is a JSON Pointer. Any other is dotted, so {@code
 * driver.id} means {@code /driver/id}. Values are mapped as by {@link Json#from(Object)}.
 *
 * <pre>{@code
 * Update.of().incr("trips", 1).append("tags", "airport")
 * }</pre>
 */
public final class Update {
  private static final Pattern DOT = Pattern.compile("(?<!\\\\)\\.");

  private final List<Json> steps;

  private Update(List<Json> steps) {
    this.steps = steps;
  }

  /** No steps yet. */
  public static Update of() {
    return new Update(List.of());
  }

  /** Takes a JSON Patch. A node checks its steps when it is used. */
  public static Update parse(Json patch) {
    if (!patch.text().strip().startsWith("[")) {
      throw AttemptFailure.invalid(
          "a JSON Patch is a list of steps, such as [{\"op\":\"incr\",\"path\":\"/n\",\"value\":1}]");
    }
    return new Update(ReplyParser.read(patch.bytes(), parser -> parser.list(ReplyParser::raw)));
  }

  /** Sets an object's member, or inserts into an array. The parent must exist. */
  public Update add(String path, @Nullable Object value) {
    return step("add", path, null, Json.from(value));
  }

  /** Changes a value that must exist. */
  public Update replace(String path, @Nullable Object value) {
    return step("replace", path, null, Json.from(value));
  }

  /** Removes a value that must exist. */
  public Update remove(String path) {
    return step("remove", path, null, null);
  }

  public Update move(String from, String path) {
    return step("move", path, pointer(from), null);
  }

  public Update copy(String from, String path) {
    return step("copy", path, pointer(from), null);
  }

  /** Fails the update with {@link PreconditionFailedException} unless the value is equal. */
  public Update test(String path, @Nullable Object value) {
    return step("test", path, null, Json.from(value));
  }

  /** Adds in exact decimals. A missing member counts as 0. */
  public Update incr(String path, Number amount) {
    return step("incr", path, null, Json.from(amount));
  }

  /** Adds one element to the end of an array. A missing member counts as an empty one. */
  public Update append(String path, @Nullable Object value) {
    return step("append", path, null, Json.from(value));
  }

  /** These steps, and then the other's. */
  public Update then(Update other) {
    return new Update(Stream.concat(steps.stream(), other.steps.stream()).toList());
  }

  /** The JSON Patch. */
  public Json toJson() {
    RequestWriter out = new RequestWriter(128).open('[');
    steps.forEach(out::value);
    return out.close(']').toJson();
  }

  @Override
  public String toString() {
    return toJson().text();
  }

  private Update step(String op, String path, @Nullable String from, @Nullable Json value) {
    RequestWriter out =
        new RequestWriter(64).open('{').field("op", op).field("path", pointer(path));
    return then(
        new Update(List.of(out.field("from", from).field("value", value).close('}').toJson())));
  }

  private static String pointer(String path) {
    if (path.isEmpty() || path.startsWith("/")) {
      return path;
    }
    StringBuilder pointer = new StringBuilder();
    for (String written : DOT.split(path, -1)) {
      String name = written.substring(written.startsWith("\\$") ? 1 : 0).replace("\\.", ".");
      pointer.append('/').append(name.replace("~", "~0").replace("/", "~1"));
    }
    return pointer.toString();
  }
}
