package dev.cellar.transaction;

import static dev.cellar.testkit.Cluster.eventually;

import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import dev.cellar.node.NodeWiring;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Deadline;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A gateway that runs only for one request at a time, and stands still in the middle of it. */
public final class FrozenGateway {
  private final LocalCluster cluster;
  private final String address;

  public FrozenGateway(LocalCluster cluster) {
    this.cluster = cluster;
    address = cluster.add(NodeOptions::asGateway);
    cluster.stop(address);
  }

  public Http http() {
    return cluster.http(address);
  }

  /** Runs a request and holds some of its messages back, while others act. */
  public Http.Reply run(
      Predicate<Message<?>> before, Supplier<Http.Reply> request, Runnable meanwhile) {
    CompletableFuture<Boolean> reached = new CompletableFuture<>();
    CompletableFuture<Boolean> thawed = new CompletableFuture<>();
    NodeWiring wiring =
        new NodeWiring(
            (self, network) ->
                new Rpc(self, network) {
                  @Override
                  public <R> R call(
                      String to,
                      String scope,
                      Message<R> message,
                      Deadline deadline,
                      BooleanSupplier superseded) {
                    if (before.test(message)) {
                      reached.complete(true);
                      thawed.join();
                    }
                    return super.call(to, scope, message, deadline, superseded);
                  }
                },
            NodeWiring.STANDARD.logTailBytes(),
            NodeWiring.STANDARD.backupTimeout(),
            NodeWiring.STANDARD.certificateRenewal());
    try (CellarNode _ =
        CellarNode.start(
            cluster.options(address).joining(cluster.addresses().subList(0, 2)), wiring)) {
      CompletableFuture<Http.Reply> reply =
          CompletableFuture.supplyAsync(request, Thread::startVirtualThread);
      try {
        eventually().until(reached::isDone);
        meanwhile.run();
      } finally {
        thawed.complete(true);
      }
      return reply.join();
    }
  }
}
