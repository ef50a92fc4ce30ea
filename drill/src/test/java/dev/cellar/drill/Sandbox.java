package dev.cellar.drill;

import dev.cellar.rpc.Peer;
import dev.cellar.testkit.ChildProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The drill's own network and mount namespaces. This process's is the router, and holds the clients
 * and the databases. Each node has another, at the far end of a virtual cable.
 */
final class Sandbox {
  /** Runs a command in new namespaces, which takes no privileges. */
  static final List<String> UNSHARE = List.of("unshare", "--map-root-user", "--net", "--mount");

  /** Covered by a file system of our own, so whatever is in it ends with the drill. */
  static final Path MEMORY = Path.of("/dev/shm");

  // Nodes without TLS keep to loopback addresses, so those are routed here like any others.
  private static final String ROUTE_LOOPBACK =
      """
      for scope in all default; do
        echo 1 >/proc/sys/net/ipv4/conf/$scope/route_localnet
        echo 0 >/proc/sys/net/ipv4/conf/$scope/rp_filter
      done
      ip link set lo up
      ip -4 address flush dev lo
      """;

  private final AtomicInteger cuts = new AtomicInteger();

  /** Which of the packets from one node to another are lost. */
  enum Loss {
    PACKETS,
    /** Those to its HTTP and Raft ports. The other node's own calls are still answered. */
    CALLS
  }

  /** One direction between two nodes' addresses. */
  record Link(String from, String to) {}

  Sandbox() {
    if (!shell("ip -o link show up").isBlank()) {
      throw new IllegalStateException("the drill needs namespaces of its own: run scripts/drill");
    }
    shell("mount -t tmpfs drill " + MEMORY);
    shell(ROUTE_LOOPBACK + "ip address add 127.0.0.1/32 scope global dev lo");
    shell("echo 1 >/proc/sys/net/ipv4/ip_forward");
  }

  /**
   * Makes a network namespace with this address, and returns the words that run a command in it.
   */
  List<String> plugIn(String name, String host) {
    Path namespace = MEMORY.resolve(name + ".net");
    shell(
        """
        touch %3$s
        unshare --net=%3$s sh -ec '%4$s'
        ip link add name %1$s type veth peer name cable netns %3$s
        ip link set %1$s up
        ip route add %2$s dev %1$s src 127.0.0.1
        nsenter --net=%3$s sh -ec '
          ip address add %2$s/32 scope global dev cable
          ip link set cable up
          ip route add 127.0.0.1 dev cable
          ip route add default via 127.0.0.1'
        """
            .formatted(name, host, namespace, ROUTE_LOOPBACK));
    return List.of("nsenter", "--net=" + namespace);
  }

  /** Drops packets in silence, until what this returns is run. Cuts may overlap. */
  Runnable cut(List<Link> links, Loss loss) {
    int priority = cuts.incrementAndGet();
    rules("add", priority, links, loss);
    return () -> rules("del", priority, links, loss);
  }

  static String shell(String script) {
    return ChildProcess.run(List.of("sh", "-ec", script));
  }

  private static void rules(String verb, int priority, List<Link> links, Loss loss) {
    StringBuilder script = new StringBuilder("ip -batch - <<END\n");
    for (Link link : links) {
      int port = Peer.port(link.to());
      script.append(
          "rule %s priority %d from %s to %s %s blackhole\n"
              .formatted(
                  verb,
                  priority,
                  Peer.host(link.from()),
                  Peer.host(link.to()),
                  loss == Loss.CALLS ? "ipproto 6 dport " + port + "-" + (port + 1) : ""));
    }
    shell(script + "END");
  }
}
