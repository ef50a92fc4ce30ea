package dev.cellar.cluster.agent;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Warning;
import dev.cellar.cluster.plan.Phrases;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.Ownership;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * On a shard's leader, after a recovery: tells the catalog of the splits and moves that it has
 * lost. A shard's own state decides what it owns, so the map follows it.
 */
public final class MapReconciler implements AutoCloseable {
  private static final long CALL_MILLIS = 3000;

  /** What a shard owned while the catalog was at this epoch, and no other shard did. */
  @JsonTypeName("Relearn")
  record Relearn(long epoch, String shard, List<Ownership.Claim> claims)
      implements Message<Boolean> {
    Catalog applyTo(Catalog catalog, long now) {
      if (catalog.epoch() != epoch) {
        return catalog;
      }
      CatalogEditor edit = catalog.edit();
      Map<Long, DatastoreDescriptor> changed = new HashMap<>();
      for (Ownership.Claim claim : claims) {
        DatastoreDescriptor datastore =
            changed.computeIfAbsent(claim.datastore(), id -> catalog.datastore(id).orElseThrow());
        for (Partition old : datastore.overlapping(claim.range())) {
          datastore = datastore.replacing(old.id(), carve(old, claim, edit));
          catalog.moves().stream()
              .filter(it -> it.partition() == old.id())
              .forEach(it -> edit.removeMove(it.id()));
          catalog.splits().stream()
              .filter(it -> it.partition() == old.id())
              .forEach(edit::removeSplit);
        }
        changed.put(datastore.id(), datastore);
      }
      changed.values().forEach(edit::put);
      String count = Phrases.count(claims.size(), "partition");
      return edit.done(
          now, "relearn", "map %s to %s, as its own state says".formatted(count, shard));
    }

    /** What is left beside the claim gets new ids, until its own shard names the real ones. */
    private Partition[] carve(Partition old, Ownership.Claim claim, CatalogEditor edit) {
      List<Partition> pieces = new ArrayList<>();
      Bytes from = claim.range().from();
      Bytes to = claim.range().to();
      if (old.range().canSplitAt(from)) {
        pieces.add(old.piece(edit.newId(), old.range().from(), from));
      }
      if (old.range().contains(from)) {
        pieces.add(new Partition(claim.partition(), claim.range(), shard, old.pinnedTo()));
      }
      if (to != null && old.range().canSplitAt(to)) {
        pieces.add(old.piece(edit.newId(), to, old.range().to()));
      }
      return pieces.toArray(Partition[]::new);
    }
  }

  private final ClusterDirectory directory;
  private final Loop loop;
  private volatile @Nullable String dispute;

  /** The catalog's epoch and the shard's datastores when the two last agreed. */
  private List<Object> agreed = List.of();

  public MapReconciler(
      CatalogHost catalog, ShardHost host, ClusterDirectory directory, NodeClock clock) {

    this.directory = directory;
    loop =
        new Loop(
            "reconciling the map",
            new LeaderJob<>(
                host::replica, ShardReplica::leading, this::look, () -> dispute = null));
    catalog.serve(
        Relearn.class,
        relearn -> {
          catalog.update(current -> relearn.applyTo(current, clock.micros()));
          return true;
        });
  }

  public void start() {
    loop.start();
  }

  public Optional<Warning> warning() {
    return Optional.ofNullable(dispute).map(reason -> new Warning("unmapped-data", reason));
  }

  @Override
  public void close() {
    loop.close();
  }

  private long look(ShardReplica replica) {
    Catalog known = directory.catalog();
    ShardState state = replica.state();
    List<Object> both = List.of(known.epoch(), replica.id(), state.datastores());
    if (known.recoveredAt() == 0
        || both.equals(agreed)
        || Ownership.of(state).unmapped(known, replica.id().name()).isEmpty()) {
      dispute = null;
      agreed = both;
    } else {
      relearn(replica.id().name());
    }
    return 500;
  }

  /** Moves and splits are recorded before they begin, so none can fit in one epoch unseen. */
  private void relearn(String shard) {
    Catalog catalog = directory.refresh(Deadline.inMillis(CALL_MILLIS));
    Function<String, Ownership> census = Ownership.census(directory, CALL_MILLIS);
    List<Ownership.Claim> claims = new ArrayList<>();
    String disputed = null;
    for (Ownership.Claim claim : census.apply(shard).unmapped(catalog, shard)) {
      DatastoreDescriptor datastore = catalog.datastore(claim.datastore()).orElseThrow();
      Optional<String> rival =
          datastore.overlapping(claim.range()).stream()
              .map(Partition::shard)
              .filter(other ->
                  !other.equals(shard) && census.apply(other).touches(datastore, claim.range()))
              .findAny();
      if (rival.isPresent()) {
        disputed =
            "%s has partition %d of %s, whose keys %s serves"
                .formatted(shard, claim.partition(), datastore.name(), rival.get());
      } else {
        claims.add(claim);
      }
    }
    dispute = disputed;
    if (!claims.isEmpty()) {
      Relearn relearn = new Relearn(catalog.epoch(), shard, claims);
      directory.callLeader(Catalog.GROUP, relearn, Deadline.inMillis(CALL_MILLIS));
    }
  }
}
