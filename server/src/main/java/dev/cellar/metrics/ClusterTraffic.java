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
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Adds up all nodes' recent traffic. Nothing is sent unless somebody is looking. */
public final class ClusterTraffic {
  private static final long PATIENCE_MILLIS = 1500;

  @JsonTypeName("ReadTraffic")
  record ReadTraffic(long firstSlot) implements Message.Query<Slots> {}

  record Slots(Map<Long, TrafficSlot> byNumber) {}

  /** The slot that ends at {@code time}. Reads, writes and failures are per second. */
  record Point(
      String time,
      double reads,
      double writes,
      double failures,
      @Nullable Double p50Millis,
      @Nullable Double p99Millis) {}

  /** The body of {@code GET /v1/traffic}: whole slots, oldest first, without the silent nodes. */
  record History(int nodes, int silentNodes, List<Point> points) {}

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
    List<Point> points =
        LongStream.range(first, end)
            .mapToObj(slot -> point(slot, sums.getOrDefault(slot, TrafficSlot.NOTHING)))
            .toList();
    return new History(addresses.size(), addresses.size() - answers.size(), points);
  }

  private static Point point(long slot, TrafficSlot tally) {
    double seconds = RecentTraffic.SLOT_SECONDS;
    return new Point(
        Instant.ofEpochSecond((slot + 1) * RecentTraffic.SLOT_SECONDS).toString(),
        tally.reads() / seconds,
        tally.writes() / seconds,
        tally.failures() / seconds,
        rounded(tally.millis(0.5)),
        rounded(tally.millis(0.99)));
  }

  private static @Nullable Double rounded(OptionalDouble millis) {
    return millis.isPresent() ? Double.valueOf(Math.round(millis.getAsDouble() * 1e3) / 1e3) : null;
  }

  private Set<String> addresses(ClusterView view) {
    Set<String> addresses = new HashSet<>(Set.of(rpc.address()));
    for (Node node : view.catalog().nodes().values()) {
      if (view.liveness(node) != ClusterView.Liveness.DEAD) {
        addresses.add(node.address());
      }
    }
    view.reports().filter(NodeReport::gateway).forEach(it -> addresses.add(it.address()));
    return addresses;
  }
}
