package dev.cellar.model;

import org.jspecify.annotations.Nullable;

/** Names a cell among all of a shard's datastores. */
public record CellRef(long datastore, CellKey key) {
  // Written out for speed, as CellKey's are.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CellRef ref && datastore == ref.datastore && key.equals(ref.key);
  }

  @Override
  public int hashCode() {
    return key.hashCode() * 31 + Long.hashCode(datastore);
  }
}
