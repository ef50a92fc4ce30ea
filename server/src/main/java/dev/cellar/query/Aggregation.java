package dev.cellar.query;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.json.FieldPath;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Totals of the cells, for each group of them. */
@JsonTypeName("Aggregation")
record Aggregation(List<FieldPath> groupBy, List<Measure> values) implements Reduction {
  static final int MAX_GROUP_BY = 8;
  static final int MAX_VALUES = 32;

  /** What can be computed. */
  enum Kind {
    COUNT,
    SUM,
    MIN,
    MAX,
    AVG
  }

  /** One named total. Only a count of the cells themselves has no path. */
  record Measure(String name, Kind kind, @Nullable FieldPath path) {}

  /**
   * One group's totals so far.
   *
   * @param key a JSON text for each path of {@code groupBy}, which is empty where it is missing
   */
  record Group(List<Bytes> key, List<Total.Saved> totals) {}

  @Override
  public Groups start() {
    return new Groups(this);
  }
}
