package dev.cellar.node;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Location;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * Settles where a restarted node is. Before it votes, it makes sure that its data directory is no
 * copy of a node that runs, or has since run, somewhere else.
 */
record AddressClaim(NodeSetup setup, Rpc rpc) {
  private static final int MOST_WITNESSES = 12;
  private static final int PROBE_MILLIS = 1000;

  /** Long enough for another node, which has taken the former address, to answer. */
  private static final long PATIENCE_MILLIS = 10_000;

  /** Asks any node who it is and where the others are. */
  @JsonTypeName("Identify")
  record Identify() implements Message.Query<Identity> {}

  record Identity(String cluster, String node, List<Location> locations) {}

  /** Asks a node whether it can reach one that the asker may be cut off from. */
  @JsonTypeName("IsRunning")
  record IsRunning(String cluster, String node, String address) implements Message.Query<Boolean> {}

  static void serve(Rpc rpc, String self, ClusterDirectory directory) {
    rpc.serve(
        Identify.class,
        (_, _) ->
            new Identity(directory.catalog().cluster(), self, Location.in(directory.catalog())));
    rpc.serve(
        IsRunning.class,
        (_, asked) ->
            asked.cluster.equals(directory.catalog().cluster())
                && answers(rpc, asked, PROBE_MILLIS));
  }

  /** The catalog with this node at its present address, and the others where they are known. */
  Catalog settle(Catalog stored, Location last) {
    Node self = stored.node(last.node());
    List<String> witnesses = witnesses(stored, self);
    List<Location> heard =
        rpc.askAll(witnesses, new Identify(), PROBE_MILLIS).stream()
            .filter(identity -> identity.cluster.equals(stored.cluster()))
            .flatMap(identity -> identity.locations.stream())
            .toList();
    Catalog known = Location.merge(Location.merge(stored, List.of(last)), heard);
    Location latest = known.node(self.id()).location();
    if (!latest.equals(last)) {
      throw outdated(latest);
    }
    if (last.address().equals(setup.address())) {
      return known;
    }
    checkReachable(stored, self);
    checkStopped(new IsRunning(stored.cluster(), self.id(), last.address()), witnesses);
    return Location.merge(
        known, List.of(new Location(self.id(), setup.address(), last.moves() + 1)));
  }

  static ProblemException outdated(Location latest) {
    return ProblemException.refused(
        "node %s has moved to %s, so this data directory is an outdated copy; empty it and start with --join to add a node"
            .formatted(latest.node(), latest.address()));
  }

  /** The nodes to join by, and then those that would count this one's vote. */
  private List<String> witnesses(Catalog catalog, Node self) {
    Stream<String> peers =
        catalog.nodes().values().stream()
            .filter(node -> !node.id().equals(self.id()))
            .sorted(
                Comparator.comparing(node ->
                    !catalog.voters().includes(node.id())
                        && (node.shard() == null || !node.shard().equals(self.shard()))))
            .map(Node::address);
    return Stream.concat(
            Addresses.resolve(setup.options().join()).stream().limit(MOST_WITNESSES / 2), peers)
        .filter(address -> !address.equals(setup.address()) && setup.mayCall(address))
        .distinct()
        .limit(MOST_WITNESSES)
        .toList();
  }

  /** A forgotten --listen must not take a node out of its peers' reach. */
  private void checkReachable(Catalog catalog, Node self) {
    if (catalog.nodes().size() > 1
        && Addresses.isLoopback(setup.address())
        && Stream.concat(
                setup.options().join().stream(),
                catalog.nodes().values().stream().map(Node::address))
            .noneMatch(Addresses::isLoopback)) {
      throw ProblemException.refused(
          "node %s was at %s, and the others could not reach it at %s; set --listen or --advertise"
              .formatted(self.id(), self.address(), setup.address()));
    }
  }

  private void checkStopped(IsRunning original, List<String> witnesses) {
    boolean running = false;
    if (setup.mayCall(original.address) && listens(original.address)) {
      Deadline silent = Deadline.inMillis(PATIENCE_MILLIS - PROBE_MILLIS);
      running = answers(rpc, original, PATIENCE_MILLIS);
      if (!running && silent.passed()) {
        throw ProblemException.refused(
            "node %s may still be running at %s, where something listens and does not answer; stop that first"
                .formatted(original.node, original.address));
      }
    }
    if (running || rpc.askAll(witnesses, original, 2 * PROBE_MILLIS).contains(true)) {
      throw ProblemException.refused(
          "node %s is running at %s, so this data directory is a copy; empty it and start with --join to add a node"
              .formatted(original.node, original.address));
    }
  }

  private static boolean answers(Rpc rpc, IsRunning asked, long millis) {
    return rpc.ask(asked.address, new Identify(), millis)
        .filter(it -> it.cluster.equals(asked.cluster) && it.node.equals(asked.node))
        .isPresent();
  }

  /** A frozen process still takes connections, which tells it from a machine that is gone. */
  private static boolean listens(String address) {
    try (Socket socket = new Socket()) {
      socket.connect(new InetSocketAddress(Peer.host(address), Peer.port(address)), PROBE_MILLIS);
      return true;
    } catch (IOException _) {
      return false;
    }
  }
}
