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
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.raftlog.segmented.BufferedWriteChannel;
import org.apache.ratis.util.AtomicFileOutputStream;
import org.apache.ratis.util.ExitUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's one Ratis server, in which its members of the catalog and of a shard come and go. */
public final class RaftHost implements ReplicatedLog.Host, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RaftHost.class);

  private static final Map<String, String> SETTINGS =
      Map.ofEntries(
          Map.entry("raft.server.rpc.timeout.min", "900ms"),
          Map.entry("raft.server.rpc.timeout.max", "1500ms"),
          Map.entry("raft.server.rpc.first-election.timeout.min", "300ms"),
          Map.entry("raft.server.rpc.first-election.timeout.max", "700ms"),
          Map.entry("raft.server.leaderelection.leader.step-down.wait-time", "2s"),
          // The lease makes a pause of any length safe, so none needs to close the server.
          Map.entry("raft.server.close.threshold", "3650d"),
          Map.entry("raft.server.staging.timeout", "8s"),
          Map.entry("raft.server.log.appender.install.snapshot.enabled", "false"),
          Map.entry("raft.server.log.appender.buffer.byte-limit", "" + RaftMember.MAX_ENTRY_BYTES),
          // MemberInbox makes appends take turns, without Ratis's two changes of thread.
          Map.entry("raft.server.log.append-entries.compose.enabled", "false"),
          Map.entry(
              "raft.server.log.write.buffer.size",
              "" + (RaftMember.MAX_ENTRY_BYTES + 8 + BlockAppender.BUFFER_OVERHEAD)),
          Map.entry("raft.server.log.log-metadata.enabled", "false"),
          Map.entry("raft.server.log.segment.size.max", "8MB"),
          Map.entry("raft.server.log.segment.cache.num.max", "1"),
          Map.entry("raft.server.log.segment.cache.size.max", "32MB"),
          Map.entry("raft.server.log.purge.gap", "1"),
          Map.entry("raft.server.log.purge.upto.snapshot.index", "true"),
          // LogRetention decides what a snapshot covers, and taking one costs nothing.
          Map.entry("raft.server.snapshot.auto.trigger.enabled", "true"),
          Map.entry("raft.server.snapshot.auto.trigger.threshold", "1"),
          Map.entry("raft.server.snapshot.trigger-when-stop.enabled", "false"),
          Map.entry("raft.server.snapshot.trigger-when-remove.enabled", "false"),
          // Request ids are Cellar's own, so Ratis need not remember replies.
          Map.entry("raft.server.retrycache.expirytime", "1s"));

  private final String cluster;
  private final Peer self;
  private final Path directory;
  private final long logTailBytes;
  private final Map<RaftGroupId, StateMachineAdapter> machines = new ConcurrentHashMap<>();
  private final Map<String, GroupReplica> groups = new ConcurrentHashMap<>();
  private final PeerAddresses addresses = new PeerAddresses();
  private final RaftInbox inbox;
  private final RaftServer server;

  /** It listens on the port after {@code bind}'s. With {@code tls} only members get through. */
  public RaftHost(
      String cluster,
      Peer self,
      String bind,
      @Nullable Tls tls,
      Path directory,
      Rpc rpc,
      long logTailBytes) {
    this(cluster, self, bind, tls, directory, rpc, logTailBytes, false);
  }

  /** A node that is {@code alone} for good has no leader to listen for as it starts. */
  public RaftHost(
      String cluster,
      Peer self,
      String bind,
      @Nullable Tls tls,
      Path directory,
      Rpc rpc,
      long logTailBytes,
      boolean alone) {
    this.logTailBytes = logTailBytes;
    rpc.serve(GroupReplica.PullLog.class, (scope, pull) -> group(scope).serve(pull));
    rpc.serve(FastFailover.AskStanding.class, (scope, _) -> group(scope).running().standing());
    rpc.serve(CatchUp.AskLeader.class, (scope, _) -> group(scope).leader().standing());
    this.cluster = cluster;
    this.self = self;
    this.directory = directory;
    RaftProperties properties = new RaftProperties();
    SETTINGS.forEach(properties::set);
    if (alone) {
      properties.set("raft.server.rpc.first-election.timeout.min", "5ms");
      properties.set("raft.server.rpc.first-election.timeout.max", "10ms");
    }
    Parameters parameters = new Parameters();
    inbox = new RaftInbox(RaftPeerId.valueOf(self.id()), addresses);
    new RaftTransport(self, bind, tls, addresses, inbox).install(properties, parameters);
    AtomicFileOutputStream.requireCellars();
    BufferedWriteChannel.requireCellars();
    ExitUtils.disableSystemExit();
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
    if (groups.remove(group.id().scope(), group)) {
      inbox.close(group.id().inCluster(cluster));
    }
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
    inbox.close(id);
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
      RaftServer.Division division = server.getDivision(id);
      MemberInbox requests = new MemberInbox(division, adapter, onChange);
      inbox.open(id, requests);
      return new RaftMember(server, division, adapter, requests, addresses);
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
