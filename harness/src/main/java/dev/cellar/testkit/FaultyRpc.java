package dev.cellar.testkit;

import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.RpcTransport;
import dev.cellar.shard.partitions.MoveSource;
import dev.cellar.shard.partitions.MoveTarget;
import dev.cellar.shard.partitions.PartitionMover;
import dev.cellar.shard.retention.StorageCleaner;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.testkit.Faults.MoveStep;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * A node's calls, with {@link Faults}. A split is made in the transport. A move is held before one
 * of its calls or after the reply, and that is done here, since a call from a node to itself never
 * reaches the transport.
 */
final class FaultyRpc extends Rpc {
  private final Faults faults;

  FaultyRpc(String address, RpcTransport network, Faults faults) {
    super(address, splittable(address, network, faults));
    this.faults = faults;
  }

  @Override
  public <R> R call(
      String to, String scope, Message<R> message, Deadline deadline, BooleanSupplier superseded) {
    before(message, deadline);
    R reply = super.call(to, scope, message, deadline, superseded);
    after(message, reply);
    return reply;
  }

  private void before(Message<?> message, Deadline deadline) {
    if (message instanceof MoveTarget.Stage) {
      faults.pass(MoveStep.BEGUN);
    } else if (message instanceof MoveTarget.Pull pull
        && faults.holds(MoveStep.FENCED)
        && fenced(pull, deadline)) {
      faults.pass(MoveStep.FENCED);
    } else if (message instanceof StorageCleaner.IsSwept) {
      faults.pass(MoveStep.PUBLISHED);
    }
  }

  private void after(Message<?> message, Object reply) {
    if (message instanceof MoveTarget.Pull pull && reply instanceof MoveTarget.Progress progress) {
      if (progress.status() == MoveSource.MoveStatus.MOVED) {
        faults.pass(MoveStep.TAKEN);
      } else if (progress.status() == MoveSource.MoveStatus.UNDER_WAY && !progress.level()) {
        faults.pass(MoveStep.COPYING);
      } else if (progress.level() && pull.donor().equals(address())) {
        faults.pass(MoveStep.STAGED);
      }
    } else if (message instanceof PartitionMover.DriveMove
        && reply == MoveSource.MoveStatus.MOVED) {
      faults.pass(MoveStep.RELEASED);
    } else if (message instanceof MoveTarget.Confirm && reply.equals(true)) {
      faults.pass(MoveStep.PUBLISHING);
    }
  }

  /** Asks this node's own replica, which leads the source, for an empty page. */
  private boolean fenced(MoveTarget.Pull pull, Deadline deadline) {
    MoveSource.Export nothing = new MoveSource.Export(pull.move(), Long.MAX_VALUE);
    return call(address(), pull.source().scope(), nothing, deadline).part().status()
        == PartitionState.Status.FENCED;
  }

  private static RpcTransport splittable(String self, RpcTransport network, Faults faults) {
    return (to, type, scope, message, deadline) -> {
      CompletableFuture<Bytes> never = new CompletableFuture<>();
      return faults.separates(self, to)
          ? never
          : network
              .send(to, type, scope, message, deadline)
              .thenCompose(reply ->
                  faults.separates(self, to) ? never : CompletableFuture.completedFuture(reply));
    };
  }
}
