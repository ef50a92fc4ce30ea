package dev.cellar.node;

import dev.cellar.rpc.RpcTransport;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.DurableFile;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Lets tests split the network. With the system property {@code cellar.splitFile} set, the nodes
 * whose addresses are lines of that file form one side while it exists. Calls and replies that
 * would cross to the other side vanish, with no error. Raft's own connections are not affected.
 */
record SplitTransport(String self, Path file, RpcTransport network) implements RpcTransport {
  static RpcTransport around(RpcTransport network, String self) {
    String file = System.getProperty("cellar.splitFile");
    return file == null ? network : new SplitTransport(self, Path.of(file), network);
  }

  @Override
  public CompletableFuture<Bytes> send(
      String address, String type, String scope, Bytes message, Deadline deadline) {
    CompletableFuture<Bytes> never = new CompletableFuture<>();
    return crosses(address)
        ? never
        : network
            .send(address, type, scope, message, deadline)
            .thenCompose(
                reply -> crosses(address) ? never : CompletableFuture.completedFuture(reply));
  }

  private boolean crosses(String address) {
    List<String> side =
        DurableFile.read(file).map(text -> text.text().lines().toList()).orElse(List.of());
    return side.contains(self) != side.contains(address);
  }
}
