package dev.cellar.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.leaderless.RingNode;
import dev.cellar.leaderless.RingView;
import dev.cellar.metrics.Exposition;
import dev.cellar.orchestrator.ClusterStatus;
import dev.cellar.raft.Member;
import dev.cellar.shard.Vitals;
import dev.cellar.storage.Database;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A node as its metrics see it. A gateway has no keeper. */
record Monitored(
    String id,
    Path data,
    Directory directory,
    @Nullable Keeper keeper,
    RingNode ring,
    BooleanSupplier readiness)
    implements Exposition.Subject {

  @Override
  public String version() {
    return Life.VERSION;
  }

  @Override
  public boolean ready() {
    return readiness.getAsBoolean();
  }

  @Override
  public Optional<Database> database() {
    return Optional.ofNullable(keeper).map(Keeper::database);
  }

  @Override
  public Optional<Path> dataDirectory() {
    return Optional.ofNullable(keeper).map(_ -> data);
  }

  @Override
  public Optional<Vitals> vitals() {
    return Optional.ofNullable(keeper).map(it -> it.shard().replica()).map(Vitals::of);
  }

  @Override
  public long purgeLagMicros() {
    return keeper == null ? 0 : keeper.purger().lagMicros();
  }

  @Override
  public Map<String, RingView.Local> ringCopies() {
    Map<String, RingView.Local> copies = new HashMap<>();
    for (Datastore datastore : directory.catalog().datastores().values()) {
      if (datastore.settings().leaderless() && datastore.madeByUser() && datastore.usable()) {
        Optional.ofNullable(ring.view(datastore).local())
            .ifPresent(local -> copies.put(datastore.name(), local));
      }
    }
    return copies;
  }

  @Override
  public Optional<JsonNode> statusAsLeader() {
    Member member = keeper == null ? null : keeper.catalog().member();
    return keeper == null || member == null || !member.leading()
        ? Optional.empty()
        : Optional.of(ClusterStatus.of(keeper.orchestrator().view(), id));
  }
}
