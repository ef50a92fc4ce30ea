package dev.cellar.shard;

import dev.cellar.catalog.Directory;
import dev.cellar.cell.KeyRange;
import dev.cellar.cell.RequestId;
import dev.cellar.raft.Loop;
import dev.cellar.raft.Message;
import dev.cellar.storage.Database;
import dev.cellar.storage.RequestTable;
import dev.cellar.storage.Slot;
import dev.cellar.storage.Table;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Deletes what nobody can read any more: released rows, dropped tables and lapsed requests. */
public final class Janitor implements AutoCloseable {
  private static final int SWEEP_ROWS = 2000;

  /** Asks whether a shard is rid of its copy of a partition. */
  public record IsSwept(long datastore, long partition) implements Message.Query<Boolean> {
    Boolean run(Replica replica) {
      return replica.read(
          Consistency.STRONG,
          view ->
              Optional.ofNullable(view.state().holdings().get(datastore))
                  .flatMap(holding -> holding.part(partition))
                  .isEmpty());
    }
  }

  private final Database database;
  private final Directory directory;
  private final Supplier<@Nullable Replica> replicas;
  private final Loop released = new Loop("sweeping moved partitions", this::sweepReleased);
  private final Loop local = new Loop("tidying the database", this::tidy);
  private final Map<RequestId.Lifetime, Long> nextPartition = new HashMap<>();
  private Set<Long> droppedSoFar = Set.of();

  Janitor(Database database, Directory directory, Supplier<@Nullable Replica> replicas) {
    this.database = database;
    this.directory = directory;
    this.replicas = replicas;
    directory.onChange(released::wake);
  }

  void start() {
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
    Replica replica = replicas.get();
    if (replica == null || replica.store().durable().index() < 0) {
      return 1000;
    }
    replica.donor().endIdle();
    ShardState stored = replica.store().storedState();
    for (RequestId.Lifetime lifetime : RequestId.Lifetime.values()) {
      replica
          .store()
          .betweenWrites(sql ->
              nextPartition.put(
                  lifetime,
                  RequestTable.sweep(
                      sql, lifetime, nextPartition.getOrDefault(lifetime, 0L), stored.clock())));
    }
    Set<Long> dropped = new HashSet<>(stored.past().droppedDatastores());
    dropped.removeIf(replica.donor()::needs);
    if (!dropped.equals(droppedSoFar)) {
      Table.dropAll(database, dropped::contains);
      droppedSoFar = dropped;
    }
    return 1000;
  }

  /** The leader does this through the log. A released record redirects until the map is new. */
  private long sweepReleased() {
    Replica replica = replicas.get();
    if (replica == null || !replica.leading()) {
      return 500;
    }
    long wait = 500;
    for (Holding holding : replica.state().holdings().values()) {
      long datastore = holding.definition().id();
      for (Part part : holding.parts()) {
        if (part.status() == Part.Status.RELEASED
            && !(part.leaving() && mappedHere(replica, datastore, part))) {
          sweep(replica, datastore, part);
          wait = replica.traffic().latencyRaised() ? 100 : 5;
        }
      }
    }
    return wait;
  }

  private boolean mappedHere(Replica replica, long datastore, Part part) {
    return directory
        .catalog()
        .datastore(datastore)
        .filter(it -> it.partitionOf(part.range().from()).shard().equals(replica.id().name()))
        .isPresent();
  }

  private static void sweep(Replica replica, long datastore, Part part) {
    List<Slot> slots =
        replica
            .read(
                Consistency.STRONG,
                view ->
                    view.query(
                        datastore,
                        reader -> reader.outline(KeyRange.of(part.range()), null, SWEEP_ROWS)))
            .stream()
            .map(Slot::of)
            .toList();
    replica.submit(draft -> {
      Optional<Part> same =
          draft
              .state()
              .holding(datastore)
              .part(part.id())
              .filter(it ->
                  it.status() == Part.Status.RELEASED && it.transfer().equals(part.transfer()));
      if (same.isPresent()) {
        draft.emit(
            slots.isEmpty()
                ? new Effect.ForgetPart(datastore, part.id())
                : new Effect.Remove(datastore, part.id(), slots, List.of(), 0, 0));
      }
      return true;
    });
  }
}
