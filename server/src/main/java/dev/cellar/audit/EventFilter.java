package dev.cellar.audit;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which events a listing wants: the newest {@code limit} of those that pass.
 *
 * @param kinds empty for all
 * @param target it also covers what lies under it, such as a datastore's indexes
 * @param keyHash 0 for any
 * @param prefixHashes those of the key's prefixes, which find the erasures of its shard key
 */
record EventFilter(
    AuditEvent.Place before,
    long since,
    List<String> kinds,
    List<String> except,
    @Nullable String actor,
    @Nullable String target,
    long keyHash,
    List<Long> prefixHashes,
    int limit) {

  /** The same test for a step of the orchestrator, which has no actor, target or key. */
  boolean passes(AuditEvent.Place place, String kind) {
    return actor == null
        && target == null
        && keyHash == 0
        && place.compareTo(before) < 0
        && place.time() >= since
        && (kinds.isEmpty() || kinds.contains(kind))
        && !except.contains(kind);
  }
}
