package dev.cellar.client;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A group or a queue, and what it has left to do.
 *
 * @param columns null for all
 * @param where null for none
 * @param ordered whether a queue keeps each key's order; null for a group, which always does
 * @param lag the unacknowledged changes, without dead, held and delayed ones; a queue's depth
 * @param exact false if counting stopped early, so that there may be more
 * @param lagSeconds the age of the oldest of them
 * @param resting the keys that wait for a retry
 * @param delayed the messages that are not due yet
 * @param held the changes that wait behind dead letters
 * @param stalledPartitions those that have no room for another dead letter, or another key
 */
public record GroupInfo(
    String name,
    @Nullable List<String> columns,
    @Nullable JsonNode where,
    boolean previous,
    String visibility,
    int maxAttempts,
    boolean paused,
    @Nullable Boolean ordered,
    @JsonAlias("depth") long lag,
    boolean exact,
    double lagSeconds,
    long leased,
    long resting,
    long dead,
    long held,
    long delayed,
    int stalledPartitions) {
  public GroupInfo {
    where = where == null || where.isNull() ? null : where;
  }
}
