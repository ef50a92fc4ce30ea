package dev.cellar.node;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.NodeClock;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.RpcTransport;
import dev.cellar.shard.sequencer.LeaseTerms;
import java.time.Duration;
import java.time.InstantSource;
import java.util.function.BiFunction;

/**
 * What a node is built from besides its options. Operators cannot change these.
 *
 * @param rpc makes the node's {@link Rpc} from its address and its network
 * @param logTailBytes how much applied log is kept, so that a follower can catch up without a copy
 * @param backupTimeout how long a backup or restore may be silent before it is ended. It is longer
 *     than a failover, and than a command waits for one call.
 * @param certificateRenewal the age at which the node replaces its certificate
 * @param wall the wall clock that positions and lifetimes follow
 * @param temporary whether it is a {@link TemporaryNode}. Its clock can then be moved, so no other
 *     node may join it, and so it need not wait for any other's vote or lease.
 */
public record NodeWiring(
    BiFunction<String, RpcTransport, Rpc> rpc,
    long logTailBytes,
    Duration backupTimeout,
    Duration certificateRenewal,
    InstantSource wall,
    boolean temporary) {
  public static final NodeWiring STANDARD =
      new NodeWiring(Rpc::new, 128L << 20, Duration.ofMinutes(2), ClusterCredentials.RENEWAL);

  static final NodeWiring TEMPORARY =
      new NodeWiring(
          STANDARD.rpc,
          STANDARD.logTailBytes,
          STANDARD.backupTimeout,
          STANDARD.certificateRenewal,
          STANDARD.wall,
          true);

  public NodeWiring(
      BiFunction<String, RpcTransport, Rpc> rpc,
      long logTailBytes,
      Duration backupTimeout,
      Duration certificateRenewal) {
    this(rpc, logTailBytes, backupTimeout, certificateRenewal, InstantSource.system(), false);
  }

  public NodeWiring withWall(InstantSource changed) {
    return new NodeWiring(rpc, logTailBytes, backupTimeout, certificateRenewal, changed, temporary);
  }

  NodeClock newClock() {
    return temporary ? new MovableClock() : new NodeClock(wall, System::nanoTime);
  }

  ClusterSettings firstSettings() {
    return temporary ? ClusterSettings.DEFAULTS.forOneNode() : ClusterSettings.DEFAULTS;
  }

  LeaseTerms leaseTerms() {
    return temporary ? new LeaseTerms(LeaseTerms.STANDARD.leaseMillis(), 0) : LeaseTerms.STANDARD;
  }
}
