package dev.cellar.audit;

import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.http.JsonFields;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import dev.cellar.util.Times;
import java.security.MessageDigest;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One command, as it is stored.
 *
 * @param node the node that took the request
 * @param keyHash see {@link #hash}; 0 if it concerns no key
 * @param prefixHash the same for {@link AuditedAction#prefix}
 */
record AuditEvent(
    Place place,
    String kind,
    String target,
    String detail,
    String actor,
    String address,
    String node,
    long keyHash,
    long prefixHash,
    Result result) {

  /** {@code UNKNOWN} is also the result of a command that is still running. */
  enum Result {
    UNKNOWN,
    DONE,
    FAILED
  }

  /**
   * An event's identity, and its place in the order of all events.
   *
   * @param tiebreak tells apart the events of one microsecond
   */
  record Place(long time, long tiebreak) implements Comparable<Place> {
    @Override
    public int compareTo(Place other) {
      return time != other.time
          ? Long.compare(time, other.time)
          : Long.compare(tiebreak, other.tiebreak);
    }
  }

  /** Lets an admin who knows a key find its events. It differs from cluster to cluster. */
  static long hash(String cluster, Bytes key) {
    MessageDigest digest = Sha256.newDigest();
    digest.update(Bytes.utf8(cluster).array());
    return Bytes.wrap(digest.digest(key.array())).leadingLong() | 1;
  }

  static List<Long> prefixHashes(String cluster, Bytes key) {
    return IntStream.rangeClosed(1, key.length())
        .mapToObj(it -> hash(cluster, key.prefix(it)))
        .toList();
  }

  AuditEvent ended(Result outcome) {
    return new AuditEvent(
        place, kind, target, detail, actor, address, node, keyHash, prefixHash, outcome);
  }

  /** As users see it. */
  ClusterEvent shown() {
    return new ClusterEvent(
        place.time,
        Times.format(place.time),
        kind,
        detail,
        actor,
        address,
        node,
        target,
        JsonFields.word(result));
  }
}
