package dev.cellar.leaderless.ring;

import dev.cellar.catalog.Catalog;
import dev.cellar.rpc.WireCodec;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ring as the catalog records it, while there is a leaderless datastore.
 *
 * @param version the catalog's epoch when {@code current} or {@code next} last changed. Replicas
 *     refuse calls made under another version.
 * @param next the ring that data is being streamed to, or null
 * @param gone members that count as dead, so that streaming does not ask them
 * @param writtenOff those that are given up, so that nothing waits for them
 * @param upgrade null in a ring of format 1, until the catalog's leader has seen it
 */
public record RingState(
    long version,
    List<RingMember> current,
    @Nullable List<RingMember> next,
    Set<String> gone,
    Set<String> writtenOff,
    @Nullable Upgrade upgrade) {
  static final String ATTACHMENT = "ring";

  /** When the ring left format 1, and the id below which datastores date from then. */
  public record Upgrade(long time, long nextId) {}

  public static Optional<RingState> of(Catalog catalog) {
    return Optional.ofNullable(catalog.attachments().get(ATTACHMENT))
        .map(bytes -> WireCodec.decode(bytes, RingState.class));
  }

  /** The ring that is wanted. */
  public List<RingMember> target() {
    return next == null ? current : next;
  }

  /** The members of both rings. */
  public List<RingMember> members() {
    return Stream.concat(current.stream(), target().stream()).distinct().toList();
  }

  public Set<String> ids() {
    return members().stream().map(RingMember::id).collect(Collectors.toSet());
  }

  /** The members that may have writes which are not given up. */
  public Set<String> awaited() {
    return ids().stream().filter(id -> !writtenOff.contains(id)).collect(Collectors.toSet());
  }
}
