package dev.cellar.node;

import dev.cellar.error.ProblemException;
import dev.cellar.util.Deadline;
import dev.cellar.util.FileErrors;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * A one-node cluster for users' tests: on SQLite and loopback, with a clock that can be moved on.
 * Closing it deletes its data.
 */
public final class TemporaryNode implements AutoCloseable {
  private static final int PORT_ATTEMPTS = 20;
  private static final long READY_MILLIS = 60_000;

  private final Path data;
  private final CellarNode node;

  private TemporaryNode(Path parent, String listen) {
    try {
      data = Files.createTempDirectory(parent, "node");
    } catch (IOException e) {
      throw ProblemException.refused("cannot write in " + parent + ": " + FileErrors.reason(e));
    }
    try {
      node = CellarNode.start(NodeOptions.of(data, listen), NodeWiring.TEMPORARY);
    } catch (RuntimeException e) {
      deleteData();
      throw e;
    }
  }

  /**
   * Returns once the node takes writes.
   *
   * @param parent the folder in which it makes its own
   * @param listen its address, or null for a free port
   */
  public static TemporaryNode start(Path parent, @Nullable String listen) {
    TemporaryNode started = listen == null ? onFreePort(parent) : new TemporaryNode(parent, listen);
    try {
      started.awaitReady();
    } catch (RuntimeException e) {
      started.close();
      throw e;
    }
    return started;
  }

  public String url() {
    return "http://" + node.address();
  }

  /** See {@link CellarNode#awaitExit}. */
  public @Nullable String awaitExit() throws InterruptedException {
    return node.awaitExit();
  }

  @Override
  public void close() {
    node.close();
    deleteData();
  }

  /** Raft needs the next port too, and another process can take either before the node does. */
  private static TemporaryNode onFreePort(Path parent) {
    for (int attempt = 1; ; attempt++) {
      try {
        return new TemporaryNode(parent, "127.0.0.1:" + freePort());
      } catch (ProblemException e) {
        if (attempt == PORT_ATTEMPTS || !String.valueOf(e.getMessage()).contains("listen")) {
          throw e;
        }
      }
    }
  }

  private static int freePort() {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw ProblemException.refused("cannot listen on loopback: " + e.getMessage());
    }
  }

  private void awaitReady() {
    Deadline deadline = Deadline.inMillis(READY_MILLIS);
    while (!node.runtime().ready()) {
      if (deadline.passed()) {
        throw ProblemException.unavailable("the node did not become ready within a minute");
      }
      deadline.pause(5);
    }
  }

  private void deleteData() {
    try {
      FileUtils.deleteFully(data);
    } catch (IOException e) {
      throw ProblemException.refused("cannot delete " + data + ": " + FileErrors.reason(e));
    }
  }
}
