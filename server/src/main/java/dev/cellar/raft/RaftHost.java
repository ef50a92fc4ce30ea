package dev.cellar.raft;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.Tls;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.GrpcConfigKeys;
import org.apache.ratis.grpc.GrpcTlsConfig;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.raftlog.segmented.BufferedWriteChannel;
import org.apache.ratis.thirdparty.io.netty.handler.ssl.SslProvider;
import org.apache.ratis.util.AtomicFileOutputStream;
import org.apache.ratis.util.ExitUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's one Ratis server, in which its members of the catalog and of a shard come and go. */
public final class RaftHost implements ReplicatedLog.Host, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RaftHost.class);

  /** Held, since java.util.logging forgets the level of a logger that nobody refers to. */
  private static final java.util.logging.Logger GRPC_LOG =
      java.util.logging.Logger.getLogger("org.apache.ratis");

  private static final Map<String, String> SETTINGS =
      Map.ofEntries(
          Map.entry("raft.server.rpc.timeout.min", "900ms"),
          Map.entry("raft.server.rpc.timeout.max", "1500ms"),
          Map.entry("raft.server.rpc.first-election.timeout.min", "300ms"),
          Map.entry("raft.server.rpc.first-election.timeout.max", "700ms"),
          // A large entry can take seconds to send and sync on a busy machine.
          Map.entry("raft.server.rpc.request.timeout", "10s"),
          Map.entry("raft.server.leaderelection.leader.step-down.wait-time", "2s"),
          // The lease makes a pause of any length safe, so none needs to close the server.
          Map.entry("raft.server.close.threshold", "3650d"),
          Map.entry("raft.server.staging.timeout", "8s"),
          Map.entry("raft.server.log.appender.wait-time.min", "0ms"),
          Map.entry("raft.server.log.appender.retry.policy", "1ms,10, 200ms,1000000000"),
          Map.entry("raft.server.log.appender.install.snapshot.enabled", "false"),
          Map.entry("raft.server.log.appender.buffer.byte-limit", "" + RaftMember.MAX_ENTRY_BYTES),
          Map.entry("raft.server.log.appender.buffer.element-limit", "64"),
          Map.entry("raft.server.log.write.buffer.size", "" + (RaftMember.MAX_ENTRY_BYTES + 8)),
          Map.entry("raft.server.log.log-metadata.enabled", "false"),
          Map.entry("raft.server.log.segment.size.max", "8MB"),
          Map.entry("raft.server.log.segment.cache.num.max", "2"),
          Map.entry("raft.server.log.segment.cache.size.max", "32MB"),
          Map.entry("raft.server.log.purge.gap", "1"),
          Map.entry("raft.server.log.purge.upto.snapshot.index", "true"),
          // LogRetention decides what a snapshot covers, and taking one costs nothing.
          Map.entry("raft.server.snapshot.auto.trigger.enabled", "true"),
          Map.entry("raft.server.snapshot.auto.trigger.threshold", "1"),
          Map.entry("raft.server.snapshot.trigger-when-stop.enabled", "false"),
          Map.entry("raft.server.snapshot.trigger-when-remove.enabled", "false"),
          // Request ids are Cellar's own, so Ratis need not remember replies.
          Map.entry("raft.server.retrycache.expirytime", "5s"),
          Map.entry("raft.grpc.server.leader.outstanding.appends.max", "3"),
          Map.entry("raft.grpc.flow.control.window", "8MB"));

  private final String cluster;
  private final Peer self;
  private final Path directory;
  private final long logTailBytes;
  private final Map<RaftGroupId, StateMachineAdapter> machines = new ConcurrentHashMap<>();
  private final Map<String, GroupReplica> groups = new ConcurrentHashMap<>();
  private final Set<RaftGroupId> started = ConcurrentHashMap.newKeySet();
  private final RaftServer server;
  private final PeerAddresses addresses;

  /** It listens on the port after {@code bind}'s. With {@code tls} only members get through. */
  public RaftHost(
      String cluster,
      Peer self,
      String bind,
      @Nullable Tls tls,
      Path directory,
      Rpc rpc,
      long logTailBytes) {
    this.logTailBytes = logTailBytes;
    rpc.serve(GroupReplica.PullLog.class, (scope, pull) -> group(scope).serve(pull));
    rpc.serve(FastFailover.AskStanding.class, (scope, _) -> group(scope).running().standing());
    rpc.serve(CatchUp.AskLeader.class, (scope, _) -> group(scope).leader().standing());
    this.cluster = cluster;
    this.self = self;
    this.directory = directory;
    RaftProperties properties = new RaftProperties();
    SETTINGS.forEach(properties::set);
    GrpcConfigKeys.Server.setHost(properties, Peer.host(bind));
    GrpcConfigKeys.Server.setPort(properties, Peer.port(bind) + 1);
    Parameters parameters = new Parameters();
    if (tls != null) {
      GrpcConfigKeys.TLS.setConf(
          parameters,
          GrpcTlsConfig.newBuilder()
              .setKeyManager(tls.keys().getKeyManagers()[0])
              .setTrustManager(tls.trust().getTrustManagers()[0])
              .setMutualTls(true)
              .setSslProvider(SslProvider.JDK)
              .setProtocols("TLSv1.3")
              .build());
    }
    GrpcConfigKeys.Server.setServicesCustomizer(
        parameters,
        (builder, _) -> builder.intercept(new AddresseeCheck(self.id(), started, this::addresses)));
    AtomicFileOutputStream.requireCellars();
    BufferedWriteChannel.requireCellars();
    ExitUtils.disableSystemExit();
    GRPC_LOG.setLevel(java.util.logging.Level.OFF);
    try {
      // Ratis starts every group that it finds on disk. It is shown the real folder only once it
      // has looked, because each member must first be checked against its machine.
      RaftServerConfigKeys.setStorageDir(properties, List.of(directory.resolve("none").toFile()));
      server =
          RaftServer.newBuilder()
              .setServerId(RaftPeerId.valueOf(self.id()))
              .setProperties(properties)
              .setParameters(parameters)
              .setStateMachineRegistry(machines::get)
              .build();
      RaftServerConfigKeys.setStorageDir(properties, List.of(directory.toFile()));
      addresses = new PeerAddresses(server, self);
      server.start();
    } catch (IOException | ExitUtils.ExitException e) {
      throw ProblemException.refused(
          "cannot listen for Raft on the port after " + bind + ": " + e.getMessage());
    }
  }

  public PeerAddresses addresses() {
    return addresses;
  }

  public Peer self() {
    return self;
  }

  /** The open group that messages with this scope are meant for. */
  public GroupReplica group(String scope) {
    GroupReplica group = groups.get(scope);
    if (group == null) {
      throw new ProblemException(ErrorCode.NOT_LEADER, self.id() + " has no copy of " + scope);
    }
    return group;
  }

  @Override
  public GroupReplica open(Rpc rpc, GroupId id, ReplicatedState machine, Runnable onChange) {
    GroupReplica group = new GroupReplica(this, rpc, id, machine, onChange);
    groups.put(id.scope(), group);
    return group;
  }

  void closed(GroupReplica group) {
    groups.remove(group.id().scope(), group);
  }

  @Override
  public void replayLog(GroupId group, ReplicatedState machine) {
    files(group).replayInto(machine);
  }

  @Override
  public void discardLog(GroupId group) {
    files(group).discard();
  }

  @Override
  public boolean logContinues(GroupId group, AppliedIndex applied) {
    return files(group).continues(applied);
  }

  LogFiles files(GroupId group) {
    return new LogFiles(directory.resolve(group.inCluster(cluster).getUuid().toString()));
  }

  /** {@code founders} is the membership before the log's first entry. */
  RaftMember start(
      GroupId group,
      List<Peer> founders,
      ReplicatedState machine,
      LongSupplier heldAfter,
      Runnable onChange) {
    RaftGroupId id = group.inCluster(cluster);
    started.remove(id);
    machine.flush();
    try {
      files(group).create();
      files(group).alignWith(machine.durable());
      files(group).restoreConfiguration(machine.durable());
      LogRetention retention = files(group).retention(machine.durable(), logTailBytes);
      StateMachineAdapter adapter =
          new StateMachineAdapter(machine, retention, heldAfter, onChange);
      machines.put(id, adapter);
      RaftGroup peers = RaftGroup.valueOf(id, founders.stream().map(Peer::toRatis).toList());
      server.groupManagement(
          GroupManagementRequest.newAdd(ClientId.randomId(), server.getId(), 0, peers, false));
      started.add(id);
      return new RaftMember(server, server.getDivision(id), adapter, addresses);
    } catch (IOException e) {
      throw ProblemException.unavailable(
          "cannot start the Raft member of " + group.name() + ": " + e.getMessage());
    }
  }

  @Override
  public void close() {
    try {
      server.close();
    } catch (IOException e) {
      LOG.warn("could not close the Raft server: {}", e.getMessage());
    }
  }
}
