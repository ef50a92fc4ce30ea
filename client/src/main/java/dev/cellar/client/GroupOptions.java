package dev.cellar.client;

import dev.cellar.api.BadInputException;
import dev.cellar.api.Units;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The settings of a group or a queue. Start from {@link #NONE}; the rest keep their defaults. */
public record GroupOptions(Map<String, Object> settings) {
  public static final GroupOptions NONE = new GroupOptions(Map.of());

  /** Only changes of these columns. It is fixed when a group is created. */
  public GroupOptions columns(List<String> columns) {
    return with("columns", List.copyOf(columns));
  }

  /** How long a lease lasts: 30 seconds by default. */
  public GroupOptions visibility(Duration visibility) {
    return visibility(Units.millis(visibility));
  }

  /** The same, given as {@code 30s} or {@code 5m}. */
  public GroupOptions visibility(String visibility) {
    return with("visibility", visibility);
  }

  /** How often a change may fail before it is parked: 10 times by default. */
  public GroupOptions maxAttempts(int attempts) {
    return with("maxAttempts", attempts);
  }

  /** A paused group hands out nothing, and keeps its place. */
  public GroupOptions paused(boolean paused) {
    return with("paused", paused);
  }

  /** How many partitions a queue starts with. */
  public GroupOptions partitions(int partitions) {
    return with("partitions", partitions);
  }

  /** Whether the group has these columns, and each other setting that is named here. */
  boolean areMetBy(GroupInfo group) {
    return setOf(settings.get("columns")).equals(setOf(group.columns()))
        && settings.getOrDefault("maxAttempts", group.maxAttempts()).equals(group.maxAttempts())
        && settings.getOrDefault("paused", group.paused()).equals(group.paused())
        && sameDuration(
            settings.getOrDefault("visibility", group.visibility()).toString(), group.visibility());
  }

  private static Set<?> setOf(@Nullable Object list) {
    return list instanceof List<?> items ? Set.copyOf(items) : Set.of();
  }

  private static boolean sameDuration(String a, String b) {
    try {
      return Units.DURATION.parse("visibility", a) == Units.DURATION.parse("visibility", b);
    } catch (BadInputException e) {
      return false;
    }
  }

  GroupOptions with(String name, Object value) {
    Map<String, Object> more = new HashMap<>(settings);
    more.put(name, value);
    return new GroupOptions(Map.copyOf(more));
  }
}
