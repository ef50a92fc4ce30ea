package dev.cellar.testkit;

import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Hands out pairs of adjacent loopback ports, which stay this JVM's until it exits.
 *
 * <p>They lie below the ephemeral range, so no outgoing connection takes one while its server is
 * down. Other test JVMs keep off a pair because we hold the UDP port of the same number. The
 * launcher's rehearsal knows nothing of that, and takes lower ports.
 */
public final class Ports {
  private static final int FIRST = 20_000;
  private static final int PAIRS = 5_000;
  private static final List<DatagramSocket> CLAIMS = new ArrayList<>();

  private Ports() {}

  /** A free port whose successor is free too. */
  public static synchronized int pair() {
    int start = ThreadLocalRandom.current().nextInt(PAIRS);
    for (int i = 0; i < PAIRS; i++) {
      int port = FIRST + 2 * ((start + i) % PAIRS);
      if (claim(port)) {
        return port;
      }
    }
    throw new IllegalStateException("no pair of free ports from " + FIRST + " up");
  }

  /** A free {@code host:port} for a node to listen on. */
  public static String address() {
    return "127.0.0.1:" + pair();
  }

  private static boolean claim(int port) {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try {
      CLAIMS.add(new DatagramSocket(port, loopback));
      new ServerSocket(port, 1, loopback).close();
      new ServerSocket(port + 1, 1, loopback).close();
      return true;
    } catch (IOException taken) {
      return false;
    }
  }
}
