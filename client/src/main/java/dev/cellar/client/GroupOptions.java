package dev.cellar.client;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.BadInputException;
import dev.cellar.api.Units;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The settings of a group or a queue. Start from {@link #NONE}; the rest keep their defaults. */
public record GroupOptions(Map<String, Object> settings) {
  public static final GroupOptions NONE = new GroupOptions(Map.of());

  /** Only changes of these columns. It is fixed when a group is created. */
  public GroupOptions columns(List<String> columns) {
    return with("columns", List.copyOf(columns));
  }

  /** Only changes whose new body matches, and all deletes. It is fixed when a group is created. */
  public GroupOptions where(Where where) {
    return with("where", where.toJson().tree());
  }

  /** Whether changes have the bodies that they replaced. It is fixed when a group is created. */
  public GroupOptions previous(boolean previous) {
    return with("previous", previous);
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

  /** Whether a queue keeps each key's order, as it does by default. It is fixed at creation. */
  public GroupOptions ordered(boolean ordered) {
    return with("ordered", ordered);
  }

  /** How many partitions a queue starts with. */
  public GroupOptions partitions(int partitions) {
    return with("partitions", partitions);
  }

  /** Whether the group gets the same changes: the settings that are fixed at its creation agree. */
  boolean selectLike(GroupInfo group) {
    JsonNode where = (JsonNode) settings.get("where");
    return setOf(settings.get("columns")).equals(setOf(group.columns()))
        && settings.getOrDefault("previous", false).equals(group.previous())
        && ((where == null || group.where() == null)
            ? Objects.equals(where, group.where())
            : where.equals(GroupOptions::compareValues, group.where()));
  }

  /** The settings that can be changed later. */
  GroupOptions changeable() {
    Map<String, Object> rest = new HashMap<>(settings);
    rest.keySet().removeAll(Set.of("columns", "where", "previous"));
    return new GroupOptions(Map.copyOf(rest));
  }

  /** Whether the group gets the same changes, and has each other setting that is named here. */
  boolean areMetBy(GroupInfo group) {
    return selectLike(group)
        && settings.getOrDefault("maxAttempts", group.maxAttempts()).equals(group.maxAttempts())
        && settings.getOrDefault("paused", group.paused()).equals(group.paused())
        && sameDuration(
            settings.getOrDefault("visibility", group.visibility()).toString(), group.visibility());
  }

  /** A node may spell a number differently. */
  private static int compareValues(JsonNode a, JsonNode b) {
    return a.isNumber() && b.isNumber()
        ? a.decimalValue().compareTo(b.decimalValue())
        : a.equals(b) ? 0 : 1;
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
