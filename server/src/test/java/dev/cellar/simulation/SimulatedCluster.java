package dev.cellar.simulation;

import static dev.cellar.simulation.Scheduler.MICROS;
import static dev.cellar.simulation.Scheduler.MILLIS;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogDiff;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Voters;
import dev.cellar.cluster.control.SimulatedOrchestrator;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.partitions.PartitionMover;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.SimulatedDatabase;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Shards of three replicas, gateways for the clients, and one node that keeps the catalog. There is
 * one datastore, which is partitioned by range.
 */
final class SimulatedCluster implements AutoCloseable {
  static final String DATASTORE = "t";

  final SimulatedNetwork network;
  final List<SimulatedRaft> shards = new ArrayList<>();
  final List<Machine> replicas = new ArrayList<>();
  final List<Machine> gateways = new ArrayList<>();
  final Machine orchestrator;

  private final Scheduler scheduler;
  private final LeaseTerms lease;
  private final List<Machine> machines = new ArrayList<>();
  private final List<SimulatedProcess> processes = new ArrayList<>();
  private Catalog catalog;

  SimulatedCluster(Scheduler scheduler, LeaseTerms lease, int shardCount) {
    this.scheduler = scheduler;
    this.lease = lease;
    network = new SimulatedNetwork(scheduler);
    orchestrator = add("n1", this::orchestrate);
    CatalogEditor edit = Catalog.founded("c", orchestrator.address(), "", "").edit();
    edit.put(Node.spare("n1", orchestrator.address(), "", ""));
    for (int number = 1; number <= shardCount; number++) {
      addShard("s" + number, edit);
    }
    Stream.of("g1", "g2").forEach(name -> gateways.add(add(name, _ -> {})));
    Bytes middle = Bytes.utf8("m");
    edit.put(
        new DatastoreDescriptor(
            edit.newId(),
            DATASTORE,
            0,
            DatastoreDescriptor.State.READY,
            1,
            DatastoreSettings.of(Partitioning.RANGE, 1),
            Map.of(),
            List.of(
                new Partition(edit.newId(), new TokenRange(Bytes.EMPTY, middle), "s1", null),
                new Partition(edit.newId(), new TokenRange(middle, null), "s2", null))));
    catalog = edit.done();
  }

  /** Starts every machine, and creates the datastore. */
  void start() {
    machines.forEach(this::boot);
    scheduler.runUntil("the start", () -> machines.stream().allMatch(Machine::listening));
    DatastoreDescriptor creating = datastore().withState(DatastoreDescriptor.State.CREATING);
    for (SimulatedRaft group : shards) {
      orchestrator.process.start(
          "creation",
          () ->
              orchestrator.directory.callLeader(
                  group.shard,
                  ConfigureDatastore.of(creating, group.shard),
                  Deadline.inMillis(10_000)));
    }
    scheduler.runUntil(
        "the creation",
        () -> shards.stream().noneMatch(it -> it.state().datastores().isEmpty()) && settled());
  }

  Catalog catalog() {
    return catalog;
  }

  DatastoreDescriptor datastore() {
    return catalog.datastores().get(DATASTORE);
  }

  /** Changes the catalog. The machines hear of it late, as they would by heartbeats. */
  Catalog commit(UnaryOperator<Catalog> change) {
    Catalog next = change.apply(catalog);
    if (next.epoch() != catalog.epoch()) {
      catalog = next;
      for (Machine machine : machines) {
        scheduler.after(
            machine.equals(orchestrator) ? 0 : scheduler.upTo(300), () -> tell(machine, next));
      }
    }
    return next;
  }

  /** Whether nothing is under way, and every replica's database is up to date. */
  boolean settled() {
    return network.quiet()
        && catalog.moves().isEmpty()
        && catalog.splits().isEmpty()
        && shards.stream().allMatch(SimulatedRaft::settled);
  }

  void boot(Machine machine) {
    SimulatedProcess process = new SimulatedProcess(scheduler, machine.name);
    processes.add(process);
    machine.process = process;
    machine.rpc = null;
    machine.host = null;
    process.start(
        "main",
        () -> {
          process.checkAlive();
          machine.rpc = new Rpc(machine.address(), network.transportOf(machine));
          machine.directory = new ClusterDirectory(machine.rpc, catalog, null, List::of);
          machine.directory.vouch();
          machine.clock = new NodeClock(process, process::nanoTime);
          machine.clock.compared(0, 3);
          machine.program.accept(machine);
        });
  }

  @Override
  public void close() {
    processes.forEach(SimulatedProcess::kill);
    scheduler.runUntil(
        "the threads to end",
        () -> {
          processes.forEach(SimulatedProcess::kill); // A restart may have been due.
          return processes.stream().allMatch(SimulatedProcess::ended);
        });
    replicas.forEach(machine -> machine.database.close());
  }

  private Machine add(String name, Consumer<Machine> program) {
    Machine machine = new Machine(name, program);
    machines.add(machine);
    network.add(machine);
    return machine;
  }

  private void addShard(String shard, CatalogEditor edit) {
    List<String> voters = List.of(shard + "a", shard + "b", shard + "c");
    SimulatedRaft group = new SimulatedRaft(scheduler, network, shard, voters, this::checkOwners);
    shards.add(group);
    edit.put(new Shard(shard, Voters.foundedBy(voters), false));
    for (String name : voters) {
      Machine machine = add(name, it -> serve(it, group));
      machine.database = new SimulatedDatabase();
      replicas.add(machine);
      edit.put(Node.spare(name, machine.address(), "", "").inShard(shard));
    }
  }

  private void tell(Machine machine, Catalog news) {
    if (machine.listening()) {
      machine.directory.accept(news);
    }
  }

  private void orchestrate(Machine machine) {
    SimulatedProcess process = machine.process;
    machine.rpc.serve(ClusterDirectory.ReadCatalog.class, (_, _) -> CatalogDiff.whole(catalog));
    SimulatedOrchestrator.start(
        change -> {
          process.checkAlive();
          return commit(change);
        },
        machine.directory,
        machine.clock);
  }

  private void serve(Machine machine, SimulatedRaft group) {
    Rpc rpc = machine.rpc;
    ClusterDirectory directory = machine.directory;
    Database database = machine.database.open(this::awaitDatabase);
    ShardHost host =
        new ShardHost(
            database,
            OwnerStamp.of("c", machine.name, machine.address()),
            new SimulatedMember.Opener(scheduler, network, group, machine),
            rpc,
            directory,
            machine.clock,
            lease);
    host.start();
    machine.host = host;
    new PartitionMover(host, directory, machine.address()).start();
  }

  private void awaitDatabase() {
    long nanos = scheduler.chance(network.mishaps) ? scheduler.upTo(100) : 200 * MICROS;
    Deadline.inNanos(MICROS + nanos).pause(1 + nanos / MILLIS);
  }

  /** At no moment do two shards take writes for one token. */
  private void checkOwners() {
    List<PartitionState> owned = new ArrayList<>();
    for (SimulatedRaft group : shards) {
      for (PartitionState partition : group.state().owned(datastore().id())) {
        for (PartitionState other : owned) {
          if (other.range().overlaps(partition.range())) {
            scheduler.fail("OWNERSHIP: both %s and %s are owned".formatted(other, partition), null);
          }
        }
        owned.add(partition);
      }
    }
  }
}
