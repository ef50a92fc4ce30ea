package dev.cellar.rpc;

import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.concurrent.CompletableFuture;

/** Carries encoded messages between nodes. */
public interface RpcTransport {
  /**
   * Completes with the reply, or fails with a {@code ProblemException}: the remote handler's own,
   * {@code NOT_LEADER} if the message was certainly not delivered, else {@code OUTCOME_UNKNOWN}.
   */
  CompletableFuture<Bytes> send(
      String address, String type, String scope, Bytes message, Deadline deadline);
}
