package dev.cellar.shard.retention;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Message;
import dev.cellar.shard.EntryPage;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.EntryTable;
import dev.cellar.sql.RequestTable;
import dev.cellar.sql.Slot;
import dev.cellar.util.LeaderJob;
import dev.cellar.util.Loop;
import dev.cellar.util.Watchlist;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Deletes what nobody can read any more: released rows, dropped tables and lapsed requests. */
public final class StorageCleaner implements AutoCloseable {
  private static final int SWEEP_ROWS = 2000;

  /** Asks whether a shard is rid of its copy of a partition. */
  @JsonTypeName("IsSwept")
  public record IsSwept(long datastore, long partition) implements Message.Query<Boolean> {
    public Boolean run(ShardReplica replica) {
      return replica.read(
          ReadConsistency.STRONG, view -> view.state().partition(datastore, partition).isEmpty());
    }
  }

  private final Database database;
  private final ClusterDirectory directory;
  private final Supplier<@Nullable ShardReplica> replicas;
  private final Watchlist<Long, DatastoreState> withReleased =
      new Watchlist<>(it -> it.anyPart(part -> part.status() == PartitionState.Status.RELEASED));
  private final Loop released;
  private final Loop local = new Loop("tidying the database", this::tidy);
  private final Map<RequestId.Lifetime, Long> nextPartition = new HashMap<>();
  private Set<Long> droppedSoFar = Set.of();

  public StorageCleaner(
      Database database, ClusterDirectory directory, Supplier<@Nullable ShardReplica> replicas) {
    this.database = database;
    this.directory = directory;
    this.replicas = replicas;
    released =
        new Loop(
            "sweeping moved partitions",
            new LeaderJob<>(replicas, ShardReplica::leading, this::sweepReleased));
    directory.onChange(released::wake);
  }

  public void start() {
    released.start();
    local.start();
  }

  @Override
  public void close() {
    released.close();
    local.close();
  }

  /** Every replica does this by itself, since none of it changes what a read returns. */
  private long tidy() {
    ShardReplica replica = replicas.get();
    if (replica == null || replica.store().durable().index() < 0) {
      return 1000;
    }
    replica.donor().endIdle();
    ShardState stored = replica.store().storedState();
    for (RequestId.Lifetime lifetime : RequestId.Lifetime.values()) {
      long from = nextPartition.getOrDefault(lifetime, 0L);
      Database.Change sweep =
          sql ->
              nextPartition.put(lifetime, RequestTable.sweep(sql, lifetime, from, stored.clock()));
      replica.store().betweenWrites(sweep);
    }
    Set<Long> dropped = new HashSet<>(stored.past().droppedDatastores());
    dropped.removeIf(replica.donor()::needs);
    if (!dropped.equals(droppedSoFar)) {
      CellTable.dropAll(database, dropped::contains);
      droppedSoFar = dropped;
    }
    return 1000;
  }

  /** The leader does this through the log. A released record redirects until the map is new. */
  private long sweepReleased(ShardReplica replica) {
    long wait = 500;
    for (DatastoreState state : withReleased.in(replica.state().datastores())) {
      long datastore = state.definition().id();
      for (PartitionState partition : state.parts()) {
        if (partition.status() == PartitionState.Status.RELEASED
            && !(partition.leaving() && mappedHere(replica, datastore, partition))) {
          sweep(replica, datastore, partition);
          wait = replica.traffic().latencyRaised() ? 100 : 5;
        }
      }
    }
    return wait;
  }

  private boolean mappedHere(ShardReplica replica, long datastore, PartitionState partition) {
    return directory
        .catalog()
        .datastore(datastore)
        .filter(it -> it.partitionOf(partition.range().from()).shard().equals(replica.id().name()))
        .isPresent();
  }

  /** Deletes the next entries of a released partition, if it is of an index and has any left. */
  private static Optional<Effect> sweepEntries(
      ShardReplica replica, long datastore, PartitionState partition) {
    if (!replica.state().datastore(datastore).isIndex()) {
      return Optional.empty();
    }
    replica.store().flush();
    return Stream.of(false, true)
        .map(dead -> EntryPage.read(replica, datastore, dead, KeyRange.of(partition.range())))
        .<Effect>flatMap(page -> page.purge(partition.id(), EntryTable.Purge.ANY).stream())
        .findFirst();
  }

  private static void sweep(ShardReplica replica, long datastore, PartitionState partition) {
    KeyRange range = KeyRange.of(partition.range());
    List<CellVersion> rows =
        replica.read(
            ReadConsistency.STRONG,
            view -> view.query(datastore, reader -> reader.outline(range, null, SWEEP_ROWS)));
    List<Slot> slots = rows.stream().map(Slot::of).toList();
    Effect effect =
        slots.isEmpty()
            ? sweepEntries(replica, datastore, partition)
                .orElse(new Effect.ForgetPart(datastore, partition.id()))
            : new Effect.Remove(datastore, partition.id(), slots, List.of(), 0, 0);
    replica.submit(context -> {
      context
          .state()
          .partition(datastore, partition.id())
          .filter(
              it -> it.status() == partition.status() && it.transfer().equals(partition.transfer()))
          .ifPresent(_ -> context.emit(effect));
      return true;
    });
  }
}
