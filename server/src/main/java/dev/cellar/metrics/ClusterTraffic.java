package dev.cellar.metrics;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cluster.plan.ClusterView;
import dev.cellar.http.meters.Meters;
import dev.cellar.http.meters.RecentTraffic;
import dev.cellar.http.meters.TrafficSlot;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/** Adds up all nodes' recent traffic. Nothing is sent unless somebody is looking. */
public final class ClusterTraffic {
  private static final long PATIENCE_MILLIS = 1500;

  @JsonTypeName("ReadTraffic")
  record ReadTraffic(long firstSlot) implements Message.Query<Slots> {}

  record Slots(Map<Long, TrafficSlot> byNumber) {}

  /** The slot that ends at {@code end}. */
  record Point(Instant end, TrafficSlot tally) {}

  /** Whole slots, oldest first, which lack the share of the {@code silent} nodes. */
  record History(List<Point> points, int nodes, int silent) {}

  private final Rpc rpc;
  private final RecentTraffic own;

  public ClusterTraffic(Rpc rpc, Meters meters) {
    this.rpc = rpc;
    own = meters.recent();
    rpc.serve(ReadTraffic.class, (_, read) -> new Slots(own.since(read.firstSlot)));
  }

  History read(ClusterView view, int seconds) {
    long end = own.now();
    long first = end - Math.ceilDiv(seconds, RecentTraffic.SLOT_SECONDS);
    Set<String> addresses = addresses(view);
    List<Slots> answers = rpc.askAll(addresses, new ReadTraffic(first), PATIENCE_MILLIS);
    Map<Long, TrafficSlot> sums = new HashMap<>();
    answers.forEach(
        slots -> slots.byNumber.forEach((slot, it) -> sums.merge(slot, it, TrafficSlot::plus)));
    return new History(
        LongStream.range(first, end)
            .mapToObj(slot ->
                new Point(
                    Instant.ofEpochSecond((slot + 1) * RecentTraffic.SLOT_SECONDS),
                    sums.getOrDefault(slot, TrafficSlot.NOTHING)))
            .toList(),
        addresses.size(),
        addresses.size() - answers.size());
  }

  private Set<String> addresses(ClusterView view) {
    Set<String> addresses = new HashSet<>(Set.of(rpc.address()));
    for (Node node : view.catalog().nodes().values()) {
      if (view.liveness(node) != ClusterView.Liveness.DEAD) {
        addresses.add(node.address());
      }
    }
    view.heard().values().stream()
        .map(ClusterView.Heard::report)
        .filter(NodeReport::gateway)
        .forEach(gateway -> addresses.add(gateway.address()));
    return addresses;
  }
}
