package dev.cellar.node;

import dev.cellar.cell.CellarException;
import dev.cellar.raft.Peer;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks and resolves the addresses that operators type. */
final class Addresses {
  private static final Pattern HOST_AND_PORT =
      Pattern.compile("([A-Za-z0-9_.-]+|\\[[0-9A-Fa-f:.]+]):([0-9]{1,5})");

  private Addresses() {}

  /** Returns the address to listen on, as others will call it. */
  static String listening(NodeOptions options) {
    String typed = check("--listen", options.listen());
    InetAddress host;
    try {
      host = InetAddress.getByName(Peer.host(typed));
    } catch (UnknownHostException e) {
      throw CellarException.refused("cannot listen on " + typed + ": there is no such host");
    }
    if (!host.isLoopbackAddress()) {
      throw CellarException.refused(
          "cannot listen on "
              + typed
              + ": Cellar has no TLS or authentication yet, so it serves loopback addresses only");
    }
    int port = Peer.port(typed);
    if (!options.gateway()) {
      // Ratis takes a port only once the node has an id, which is too late to find it taken.
      try (ServerSocket _ = new ServerSocket(port + 1, 1, host)) {
        return format(host, port);
      } catch (IOException e) {
        throw CellarException.refused(
            "cannot listen on %s: Raft needs the next port, %d: %s"
                .formatted(typed, port + 1, e.getMessage()));
      }
    }
    return format(host, port);
  }

  static String check(String option, String address) {
    Matcher parts = HOST_AND_PORT.matcher(address);
    if (!parts.matches()
        || Integer.parseInt(parts.group(2)) < 1
        || Integer.parseInt(parts.group(2)) > 65534) {
      throw CellarException.refused(
          "%s takes HOST:PORT with a port from 1 to 65534, such as 127.0.0.1:7070, not '%s'"
              .formatted(option, address));
    }
    return address;
  }

  /** Every address that the names stand for now. A name that is not known yet stands for none. */
  static List<String> resolve(List<String> names) {
    List<String> addresses = new ArrayList<>();
    for (String name : names) {
      try {
        Stream.of(InetAddress.getAllByName(Peer.host(name)))
            .forEach(host -> addresses.add(format(host, Peer.port(name))));
      } catch (UnknownHostException _) {
        // Its record may appear while the caller keeps trying.
      }
    }
    return addresses;
  }

  private static String format(InetAddress host, int port) {
    if (host instanceof Inet6Address) {
      return "[" + (host.isLoopbackAddress() ? "::1" : host.getHostAddress()) + "]:" + port;
    }
    return host.getHostAddress() + ":" + port;
  }
}
