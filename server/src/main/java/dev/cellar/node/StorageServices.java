package dev.cellar.node;

import dev.cellar.backup.BackupHost;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.GroupAssignments;
import dev.cellar.catalog.NodeClock;
import dev.cellar.cluster.agent.MapReconciler;
import dev.cellar.cluster.agent.VoterChanges;
import dev.cellar.cluster.control.OperatorCommands;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.consumer.GroupHost;
import dev.cellar.datastore.DatastoreController;
import dev.cellar.dynamo.TtlSweeper;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedService;
import dev.cellar.metrics.MonitoredNode;
import dev.cellar.query.QueryService;
import dev.cellar.queue.QueueHost;
import dev.cellar.raft.PeerAddresses;
import dev.cellar.raft.RaftHost;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Rpc;
import dev.cellar.security.ApiTokenRoutes;
import dev.cellar.shard.ClockAlignment;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.PartitionMover;
import dev.cellar.shard.retention.Purger;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.transaction.TransactionHost;
import dev.cellar.upgrade.LevelRoutes;
import dev.cellar.util.Closer;
import dev.cellar.util.Loop;
import java.nio.file.Path;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * The components that only a node with a database has: its replica, its share of the catalog, and
 * the work that leaders do.
 */
final class StorageServices {
  final Database database;
  final CatalogHost catalog;
  final ShardHost shard;
  final GroupHost groups;
  private final QueueHost queues;
  private final Orchestrator orchestrator;
  private final PartitionMover mover;
  final Purger purger;
  private final Loop itemExpiry;
  final MapReconciler reconciler;

  StorageServices(
      Closer closer,
      NodeSetup setup,
      NodeWiring wiring,
      DataDirectory data,
      Database database,
      OwnerStamp stamp,
      Rpc rpc,
      ClusterDirectory directory,
      NodeClock clock) {
    this.database = database;
    Path logs = data.logsOf(stamp.node());
    Peer self = new Peer(stamp.node(), stamp.address());
    RaftHost raft =
        new RaftHost(
            stamp.cluster(),
            self,
            setup.bind(),
            setup.tls(),
            logs,
            rpc,
            wiring.logTailBytes(),
            wiring.temporary());
    closer.add(raft);
    closer.add(passAddresses(directory, raft.addresses())).start();
    catalog = closer.add(new CatalogHost(raft, rpc, directory, logs));
    shard =
        closer.add(
            new ShardHost(database, stamp, raft, rpc, directory, clock, wiring.leaseTerms()));
    FeedService.serve(shard);
    QueryService.serve(shard);
    groups = closer.add(new GroupHost(shard, directory));
    queues = closer.add(new QueueHost(shard, directory));
    DatastoreController datastores = new DatastoreController(catalog, directory);
    orchestrator =
        closer.add(new Orchestrator(stamp.node(), catalog, directory, datastores, clock));
    mover = closer.add(new PartitionMover(shard, directory, stamp.address()));
    reconciler = closer.add(new MapReconciler(catalog, shard, directory, clock));
    purger = closer.add(new Purger(shard, directory, clock));
    itemExpiry = closer.add(TtlSweeper.loop(shard, directory, clock));
    closer.add(new BackupHost(catalog, shard, directory, clock, wiring.backupTimeout())).start();
    VoterChanges.serve(rpc, raft, directory);
    OperatorCommands.serve(orchestrator);
    LevelRoutes.serve(orchestrator);
    ApiTokenRoutes.serve(orchestrator);
  }

  void start() {
    shard.start();
    purger.start();
    itemExpiry.start();
    groups.start();
    queues.start();
    catalog.start();
    orchestrator.start();
    mover.start();
    reconciler.start();
  }

  /** Returns once the shard's clock has reached a time, and what is due by then can be polled. */
  void catchUpWith(long time) {
    ShardReplica replica = shard.replica();
    if (replica == null) {
      throw ProblemException.unavailable("its shard is not open");
    }
    ClockAlignment.reach(replica, time);
    queues.releaseDue(replica);
  }

  MonitoredNode.Storage monitored(Path data, TransactionHost transactions) {
    return new MonitoredNode.Storage(data, database, shard, purger, transactions, orchestrator);
  }

  /** Tells Raft the nodes' addresses at once. The loop does so whenever the catalog changes. */
  private static Loop passAddresses(ClusterDirectory directory, PeerAddresses raft) {
    LongSupplier pass =
        () -> {
          Catalog catalog = directory.catalog();
          raft.update(GroupAssignments.peers(catalog, List.copyOf(catalog.nodes().keySet())));
          return 60_000;
        };
    var _ = pass.getAsLong();
    Loop loop = new Loop("addresses", pass);
    directory.onChange(loop::wake);
    return loop;
  }
}
