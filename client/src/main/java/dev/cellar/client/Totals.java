package dev.cellar.client;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The answer to an {@link Aggregate}.
 *
 * @param groups in the order of their keys
 * @param asOf the moment that was read; null for a leaderless datastore
 */
public record Totals(List<Group> groups, @Nullable Instant asOf) {
  /**
   * One group.
   *
   * @param key the value of each path of {@code groupBy}, except those that are missing
   * @param values by the names that the aggregate gave them
   */
  public record Group(Map<String, Json> key, Map<String, Json> values) {
    public long count(String name) {
      return Long.parseLong(value(name).text());
    }

    /** An exact number, or nothing if the group had no values to compute it from. */
    public Optional<BigDecimal> decimal(String name) {
      Json value = value(name);
      return value.equals(Json.NULL) ? Optional.empty() : Optional.of(new BigDecimal(value.text()));
    }

    /** Any value, such as a minimum that is a string. */
    public Json value(String name) {
      Json value = values.get(name);
      if (value == null) {
        throw new IllegalArgumentException("no value is named '" + name + "'");
      }
      return value;
    }
  }
}
