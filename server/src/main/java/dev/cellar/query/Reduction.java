package dev.cellar.query;

import com.fasterxml.jackson.annotation.JsonTypeInfo;

/** What to make of the chosen cells. A shard does that for its own, and the results are merged. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
sealed interface Reduction permits FirstCells, TopCells, Aggregation {
  Reducer start();
}
