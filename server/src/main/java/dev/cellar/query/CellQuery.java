package dev.cellar.query;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.json.FieldPath;
import dev.cellar.rpc.WireCodec;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a find or an aggregate asks. It stays the same from page to page.
 *
 * @param aggregation null for a find
 */
record CellQuery(
    long datastore,
    Selection selection,
    Projection select,
    @Nullable FieldPath orderBy,
    boolean descending,
    @Nullable Aggregation aggregation) {

  /** Ties a cursor to its query. */
  long fingerprint() {
    return Hashing.xxh3_64().hashBytesToLong(WireCodec.encode(this).array());
  }

  /**
   * The paths whose values it needs beside those of {@code where} and {@code orderBy}, or null for
   * whole bodies.
   */
  @Nullable List<FieldPath> paths() {
    if (aggregation != null) {
      return Stream.concat(
              aggregation.groupBy().stream(),
              aggregation.values().stream().map(Aggregation.Measure::path).filter(Objects::nonNull))
          .toList();
    }
    return select.paths();
  }
}
