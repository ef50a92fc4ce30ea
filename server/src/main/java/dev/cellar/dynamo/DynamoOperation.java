package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.http.meters.Action;
import dev.cellar.json.JsonWriter;
import dev.cellar.util.Bytes;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One operation of DynamoDB's API.
 *
 * @param role the least that a caller must have. With {@code ADMIN} each call is an audit event.
 * @param parameters the members that its request may have; any other is refused by name
 * @param action what its requests count as in the metrics of operations, if anything
 * @param quick whether it is first tried on the event loop, by the rule of {@code Blocking}
 * @param handler gives the answer's JSON, and refuses by throwing a {@code DynamoException} or a
 *     {@code ProblemException}. It runs again if its table turns out to have been dropped.
 */
record DynamoOperation(
    String service,
    String name,
    Role role,
    Set<String> parameters,
    @Nullable Action action,
    boolean quick,
    Function<DynamoCall, Bytes> handler) {
  private static final String TABLES = "DynamoDB_20120810";
  private static final String STREAMS = "DynamoDBStreams_20120810";

  static DynamoOperation of(String name, Role role, Function<DynamoCall, Bytes> handler) {
    return new DynamoOperation(TABLES, name, role, Set.of(), null, false, handler);
  }

  /** The same for a handler that builds its answer as a tree. */
  static DynamoOperation ofTree(String name, Role role, Function<DynamoCall, JsonNode> handler) {
    return of(
        name, role, handler.andThen(tree -> JsonWriter.write(it -> it.json().writeTree(tree))));
  }

  DynamoOperation taking(String... names) {
    return new DynamoOperation(service, name, role, Set.of(names), action, quick, handler);
  }

  DynamoOperation countedAs(Action counted) {
    return new DynamoOperation(service, name, role, parameters, counted, quick, handler);
  }

  DynamoOperation triedQuickly() {
    return new DynamoOperation(service, name, role, parameters, action, true, handler);
  }

  DynamoOperation handledBy(Function<DynamoCall, Bytes> other) {
    return new DynamoOperation(service, name, role, parameters, action, quick, other);
  }

  /** The same as an operation of DynamoDB Streams. */
  DynamoOperation onStreams() {
    return new DynamoOperation(STREAMS, name, role, parameters, action, quick, handler);
  }

  /** Its {@code X-Amz-Target}. */
  String target() {
    return service + "." + name;
  }
}
