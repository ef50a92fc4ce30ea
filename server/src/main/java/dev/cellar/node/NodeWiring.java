package dev.cellar.node;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.RpcTransport;
import java.time.Duration;
import java.util.function.BiFunction;

/**
 * What a node is built from besides its options. Operators cannot change these.
 *
 * @param rpc makes the node's {@link Rpc} from its address and its network
 * @param logTailBytes how much applied log is kept, so that a follower can catch up without a copy
 * @param backupTimeout how long a backup or restore may be silent before it is ended. It is longer
 *     than a failover, and than a command waits for one call.
 * @param certificateRenewal the age at which the node replaces its certificate
 */
public record NodeWiring(
    BiFunction<String, RpcTransport, Rpc> rpc,
    long logTailBytes,
    Duration backupTimeout,
    Duration certificateRenewal) {
  public static final NodeWiring STANDARD =
      new NodeWiring(Rpc::new, 128L << 20, Duration.ofMinutes(2), ClusterCredentials.RENEWAL);
}
