package dev.cellar.node;

import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Peer;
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

  static InetAddress host(String listen) {
    try {
      return InetAddress.getByName(Peer.host(listen));
    } catch (UnknownHostException e) {
      throw ProblemException.refused("cannot listen on " + listen + ": there is no such host");
    }
  }

  /** A name is kept as it is typed, since the address behind it may change. */
  static String advertised(String typed, int defaultPort) {
    String address =
        check("--advertise", typed.matches(".*:[0-9]+") ? typed : typed + ":" + defaultPort);
    if (Peer.host(address).matches("[0.:]+|.*_.*")) {
      throw ProblemException.refused(
          "--advertise takes a host that others can call: no wildcard, and no _ in a name");
    }
    return address;
  }

  /** Judged by its form, since any other name may lead elsewhere on another machine. */
  static boolean isLoopback(String address) {
    return Peer.host(address).matches("localhost|127(\\.[0-9]{1,3}){3}|::1");
  }

  /** Ratis takes a port only once the node has an id, which is too late to find it taken. */
  static void checkRaftPort(String bind) {
    int port = Peer.port(bind) + 1;
    try {
      new ServerSocket(port, 1, host(bind)).close();
    } catch (IOException e) {
      throw ProblemException.refused(
          "cannot listen on %s: Raft needs the next port, %d: %s"
              .formatted(bind, port, e.getMessage()));
    }
  }

  static String check(String option, String address) {
    Matcher parts = HOST_AND_PORT.matcher(address);
    if (!parts.matches()
        || Integer.parseInt(parts.group(2)) < 1
        || Integer.parseInt(parts.group(2)) > 65534) {
      throw ProblemException.refused(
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

  static String format(InetAddress host, int port) {
    if (host instanceof Inet6Address) {
      return "[" + (host.isLoopbackAddress() ? "::1" : host.getHostAddress()) + "]:" + port;
    }
    return host.getHostAddress() + ":" + port;
  }
}
