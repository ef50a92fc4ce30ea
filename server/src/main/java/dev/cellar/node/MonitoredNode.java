package dev.cellar.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cluster.plan.StatusReport;
import dev.cellar.leaderless.LeaderlessNode;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.metrics.Exposition;
import dev.cellar.raft.RaftMember;
import dev.cellar.shard.ReplicaStats;
import dev.cellar.sql.Database;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A node as its metrics see it. A gateway has no keeper. */
record MonitoredNode(
    String id,
    Path data,
    ClusterDirectory directory,
    @Nullable StorageServices keeper,
    LeaderlessNode ring,
    BooleanSupplier readiness)
    implements Exposition.Subject {

  @Override
  public int level() {
    return directory.catalog().level();
  }

  @Override
  public boolean ready() {
    return readiness.getAsBoolean();
  }

  @Override
  public Optional<Database> database() {
    return Optional.ofNullable(keeper).map(StorageServices::database);
  }

  @Override
  public Optional<Path> dataDirectory() {
    return Optional.ofNullable(keeper).map(_ -> data);
  }

  @Override
  public Optional<ReplicaStats> vitals() {
    return Optional.ofNullable(keeper).map(it -> it.shard().replica()).map(ReplicaStats::of);
  }

  @Override
  public long purgeLagMicros() {
    return keeper == null ? 0 : keeper.purger().lagMicros();
  }

  @Override
  public Map<String, RingView.Local> ringCopies() {
    Map<String, RingView.Local> copies = new HashMap<>();
    for (DatastoreDescriptor datastore : directory.catalog().datastores().values()) {
      if (datastore.settings().leaderless() && datastore.madeByUser() && datastore.usable()) {
        Optional.ofNullable(ring.view(datastore).local())
            .ifPresent(local -> copies.put(datastore.name(), local));
      }
    }
    return copies;
  }

  @Override
  public Optional<JsonNode> statusAsLeader() {
    RaftMember member = keeper == null ? null : keeper.catalog().member();
    return keeper == null || member == null || !member.leading()
        ? Optional.empty()
        : Optional.of(StatusReport.of(keeper.orchestrator().view(), id));
  }
}
