package dev.cellar.client.internal;

import dev.cellar.client.Json;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON object that is built a member at a time. It is immutable, so each step makes another. */
public final class Members {
  public static final Members NONE = new Members(Map.of());

  private final Map<String, Json> values;

  private Members(Map<String, Json> values) {
    this.values = values;
  }

  /** Sets a member, or with null removes it. The value is mapped as by {@link Json#from}. */
  public Members with(String name, @Nullable Object value) {
    Map<String, Json> changed = new LinkedHashMap<>(values);
    changed.compute(name, (same, old) -> value == null ? null : Json.from(value));
    return new Members(changed);
  }

  public boolean has(String name) {
    return values.containsKey(name);
  }

  public Json toJson() {
    RequestWriter out = new RequestWriter(256).open('{');
    values.forEach(out::field);
    return out.close('}').toJson();
  }
}
