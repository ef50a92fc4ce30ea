package dev.cellar.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an index covers. Start from {@link #on}.
 *
 * @param partitioning {@code hash} or {@code range}
 * @param backfillRate the most versions a second that the backfill reads; null for the default
 */
public record IndexOptions(
    String column, List<String> fields, String partitioning, @Nullable Integer backfillRate) {
  /** Fields are dotted paths, such as {@code driver.id}. The first one places an entry. */
  public static IndexOptions on(String column, String... fields) {
    return new IndexOptions(column, List.of(fields), "hash", null);
  }

  /** Keeps entries in order of the first field, so that a query can give a range for it. */
  public IndexOptions ranged() {
    return new IndexOptions(column, fields, "range", backfillRate);
  }

  public IndexOptions backfillRate(@Nullable Integer backfillRate) {
    return new IndexOptions(column, fields, partitioning, backfillRate);
  }
}
