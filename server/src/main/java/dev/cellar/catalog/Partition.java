package dev.cellar.catalog;

import dev.cellar.model.TokenRange;
import dev.cellar.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * One token range of a datastore and the shard that owns it.
 *
 * @param pinnedTo the shard that it must be on, or null to leave that to the balancer
 */
public record Partition(long id, TokenRange range, String shard, @Nullable String pinnedTo) {
  /** A piece of this partition, on the same shard and with the same pin. */
  public Partition piece(long newId, Bytes from, @Nullable Bytes to) {
    return new Partition(newId, new TokenRange(from, to), shard, pinnedTo);
  }
}
