package dev.cellar.leaderless.ring;

import dev.cellar.leaderless.PeerCalls;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A leaderless datastore as one node sees it.
 *
 * @param id the number in the names of its tables
 * @param changing whether data is being streamed to another ring
 * @param local what this node holds; null on a gateway
 */
public record RingView(
    long id,
    long version,
    boolean changing,
    List<Member> nodes,
    List<PartitionView> partitions,
    @Nullable Local local) {
  /** {@code alive} is what gossip says. */
  public record Member(String id, String address, boolean alive) {}

  /** {@code next} differs from {@code replicas} while the partition changes hands. */
  public record PartitionView(
      int id, String from, @Nullable String to, List<String> replicas, List<String> next) {}

  /**
   * This node's copies.
   *
   * @param unfilled how many partitions it has yet to fill
   * @param hints how many writes it keeps for replicas that missed them
   * @param pulledVersions what streaming and repair have brought it since it started
   * @param pulledBytes the size of those, with the digests that were sent to find them
   */
  public record Local(
      long versions, long bytes, int unfilled, long hints, long pulledVersions, long pulledBytes) {}

  public static RingView of(RingLayout layout, PeerCalls peers, @Nullable Local local) {
    return new RingView(
        layout.id(),
        layout.version(),
        layout.ring().next() != null,
        layout.ring().members().stream()
            .map(it -> new Member(it.id(), peers.addressOf(it), !peers.suspected(it)))
            .toList(),
        layout.homes().stream().map(RingView::partition).toList(),
        local);
  }

  private static PartitionView partition(RingLayout.Home home) {
    Bytes to = home.range().to();
    return new PartitionView(
        home.partition(),
        home.range().from().hex(),
        to == null ? null : to.hex(),
        home.current().stream().map(RingMember::id).toList(),
        home.next().stream().map(RingMember::id).toList());
  }
}
