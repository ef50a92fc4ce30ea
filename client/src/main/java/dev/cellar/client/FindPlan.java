package dev.cellar.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a {@link Find} or an {@link Aggregate} would be served.
 *
 * @param index the index that it would use, if any
 * @param reads {@code index}, {@code shardKey} or {@code all}
 * @param covered whether the index holds all that is needed, so that no cell is fetched
 * @param sorts whether it must sort, because no index gives the order
 * @param suggestedIndex an index that would help, if there is one to create
 */
public record FindPlan(
    @Nullable String index,
    String reads,
    boolean covered,
    boolean sorts,
    @Nullable Suggestion suggestedIndex) {
  /** An index to create. */
  public record Suggestion(List<String> fields, String partitioning) {}
}
