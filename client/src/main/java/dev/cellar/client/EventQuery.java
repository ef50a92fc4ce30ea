package dev.cellar.client;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Which events {@link ClusterAdmin#events(EventQuery, int)} lists. Each method gives a narrower
 * copy.
 */
public final class EventQuery {
  public static final EventQuery ALL = new EventQuery(Map.of());

  private final Map<String, String> parameters;

  private EventQuery(Map<String, String> parameters) {
    this.parameters = parameters;
  }

  /** Only these kinds, such as {@code drop} and {@code erase}. */
  public EventQuery kinds(String... kinds) {
    return with("kind", String.join(",", kinds));
  }

  /** All kinds but these. */
  public EventQuery except(String... kinds) {
    return with("except", String.join(",", kinds));
  }

  /** Only the commands of the token with this name. */
  public EventQuery actor(String actor) {
    return with("actor", actor);
  }

  /** Only the commands on a thing such as {@code datastores/trips}, or on what belongs to it. */
  public EventQuery target(String target) {
    return with("target", target);
  }

  /**
   * Only the erasures and pins of this row key or shard key, and the erasures of a row's shard key.
   * It takes an admin token.
   */
  public EventQuery key(String key) {
    return with("key", key);
  }

  /** From an RFC 3339 time on, or from a while ago, such as {@code 24h}. */
  public EventQuery since(String time) {
    return with("since", time);
  }

  /** Before such a time. */
  public EventQuery until(String time) {
    return with("until", time);
  }

  ApiRequest request() {
    ApiRequest request = ApiRequest.of("GET", "events");
    for (Map.Entry<String, String> parameter : parameters.entrySet()) {
      request = request.query(parameter.getKey(), parameter.getValue());
    }
    return request;
  }

  private EventQuery with(String name, String value) {
    Map<String, String> more = new LinkedHashMap<>(parameters);
    more.put(name, value);
    return new EventQuery(more);
  }
}
