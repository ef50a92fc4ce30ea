package dev.cellar.metrics;

import dev.cellar.api.admin.ClusterReport;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cluster.control.Orchestrator;
import dev.cellar.cluster.plan.StatusReport;
import dev.cellar.leaderless.LeaderlessNode;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.shard.ReplicaStats;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.retention.Purger;
import dev.cellar.sql.Database;
import dev.cellar.transaction.TransactionHost;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** The components of a node that metrics are read from. A gateway has no storage. */
public record MonitoredNode(
    String id,
    ClusterDirectory directory,
    LeaderlessNode ring,
    BooleanSupplier ready,
    Optional<Storage> storage) {
  /** The components that only a node with a database has. */
  public record Storage(
      Path data,
      Database database,
      ShardHost shard,
      Purger purger,
      TransactionHost transactions,
      Orchestrator orchestrator) {}

  /** Empty unless a replica is open. */
  Optional<ReplicaStats> replica() {
    return storage.map(it -> it.shard.replica()).map(ReplicaStats::of);
  }

  /** Its copies of leaderless datastores, by name. This may need the database. */
  Map<String, RingView.Local> ringCopies() {
    Map<String, RingView.Local> copies = new HashMap<>();
    for (DatastoreDescriptor datastore : directory.catalog().datastores().values()) {
      if (datastore.settings().leaderless() && datastore.madeByUser() && datastore.usable()) {
        Optional.ofNullable(ring.view(datastore).local())
            .ifPresent(local -> copies.put(datastore.name(), local));
      }
    }
    return copies;
  }

  /** The cluster's status, if this node leads the catalog. */
  Optional<ClusterReport> statusAsLeader() {
    return storage
        .filter(it -> it.orchestrator.leading())
        .map(it -> StatusReport.of(it.orchestrator.view(), id));
  }
}
