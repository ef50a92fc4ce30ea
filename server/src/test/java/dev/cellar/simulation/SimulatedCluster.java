package dev.cellar.simulation;

import static dev.cellar.simulation.Scheduler.MICROS;
import static dev.cellar.simulation.Scheduler.MILLIS;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogDiff;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Shard;
import dev.cellar.catalog.Split;
import dev.cellar.catalog.Voters;
import dev.cellar.cluster.control.SimulatedOrchestrator;
import dev.cellar.history.Violation;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.Snapshots;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.ShardHost;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.shard.partitions.PartitionMover;
import dev.cellar.shard.retention.Purger;
import dev.cellar.shard.sequencer.LeaseTerms;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.SimulatedDatabase;
import dev.cellar.transaction.TransactionHost;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Shards of three replicas, gateways for the clients, and one node that keeps the catalog. There is
 * one datastore, which is partitioned by range, and perhaps a ledger.
 */
final class SimulatedCluster implements AutoCloseable {
  static final String DATASTORE = "t";

  interface Rows {
    List<CellVersion> read(CellReader reader) throws SQLException;

    static Rows of(List<CellKey> cells) {
      return reader -> {
        List<CellVersion> versions = new ArrayList<>();
        for (CellKey cell : cells) {
          versions.addAll(reader.history(cell, Long.MAX_VALUE, Integer.MAX_VALUE));
        }
        return versions;
      };
    }
  }

  final SimulatedNetwork network;
  final List<SimulatedRaft> shards = new ArrayList<>();
  final List<Machine> replicas = new ArrayList<>();
  final List<Machine> gateways = new ArrayList<>();
  final Machine orchestrator;

  /** Whether leaders resolve intents and keep the ledger, which a script may put off. */
  boolean recovers = true;

  /** Whether they purge. */
  boolean purges;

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

  /** Gives it a ledger, whose partitions take turns among the shards. Call it before the start. */
  void addLedger() {
    CatalogEditor edit = catalog.edit();
    List<Partition> partitions = new ArrayList<>();
    for (TokenRange range : TokenRange.evenly(4)) {
      partitions.add(
          new Partition(
              edit.newId(), range, shards.get(partitions.size() % shards.size()).shard, null));
    }
    DatastoreSettings settings = DatastoreSettings.of(Partitioning.HASH, partitions.size());
    edit.put(
        new DatastoreDescriptor(
            edit.newId(),
            DatastoreNames.LEDGER,
            0,
            DatastoreDescriptor.State.READY,
            1,
            settings,
            Map.of(),
            partitions));
    catalog = edit.done();
  }

  /** Starts every machine, and creates the datastores. */
  void start() {
    machines.forEach(this::boot);
    scheduler.runUntil("the start", () -> machines.stream().allMatch(Machine::listening));
    for (DatastoreDescriptor datastore : new TreeMap<>(catalog.datastores()).values()) {
      DatastoreDescriptor creating = datastore.withState(DatastoreDescriptor.State.CREATING);
      for (SimulatedRaft group : shards) {
        orchestrator.process.start(
            "creation",
            () ->
                orchestrator.directory.callLeader(
                    group.shard,
                    ConfigureDatastore.of(creating, group.shard),
                    Deadline.inMillis(10_000)));
      }
    }
    int count = catalog.datastores().size();
    scheduler.runUntil(
        "the creation",
        () -> shards.stream().allMatch(it -> it.state().datastores().size() == count) && settled());
  }

  /** Whether any shard has an intent. */
  boolean locked() {
    return shards.stream()
        .flatMap(group -> group.state().datastores().values().stream())
        .anyMatch(it -> it.anyPart(part -> part.owned() && !part.intents().isEmpty()));
  }

  /** Records a split in the catalog, as the planner would. The real executor carries it out. */
  void split(DatastoreDescriptor datastore, Bytes token) {
    Partition partition = datastore.partitionOf(token);
    CatalogEditor edit = catalog.edit();
    edit.put(new Split(datastore.id(), partition.id(), token, edit.newId(), edit.newId()));
    scheduler.note("split", "partition " + partition.id() + " at " + token.hex());
    commit(_ -> edit.done());
  }

  /** The same for a move. */
  Move move(DatastoreDescriptor datastore, Bytes token, String to) {
    Partition partition = datastore.partitionOf(token);
    CatalogEditor edit = catalog.edit();
    Move move =
        new Move(
            edit.newId(),
            datastore.id(),
            partition.id(),
            partition.shard(),
            to,
            Move.Phase.COPYING);
    scheduler.note("move", move);
    commit(_ -> edit.put(move).done());
    return move;
  }

  /** One of the two at random. Some moves are then aborted. */
  void splitOrMove(DatastoreDescriptor datastore, Bytes token) {
    Partition partition = datastore.partitionOf(token);
    if (scheduler.chance(0.4) && partition.range().canSplitAt(token)) {
      split(datastore, token);
      return;
    }
    List<String> others = new ArrayList<>(new TreeSet<>(catalog.shards().keySet()));
    others.remove(partition.shard());
    Move move = move(datastore, token, scheduler.pick(others));
    if (scheduler.chance(0.3)) {
      scheduler.after(
          scheduler.upTo(scheduler.chance(0.5) ? 50 : 500),
          () ->
              commit(it ->
                  it.moves().contains(move)
                      ? it.edit().put(move.inPhase(Move.Phase.ABORTING)).done()
                      : it));
    }
  }

  /** Some rows of the datastore, from every shard. It adds a violation where replicas differ. */
  List<CellVersion> stored(Rows rows, List<Violation> found) {
    List<CellVersion> stored = new ArrayList<>();
    for (SimulatedRaft group : shards) {
      List<List<CellVersion>> copies =
          replicas.stream()
              .filter(machine -> group.voters.contains(machine.name))
              .map(machine -> read(machine, rows))
              .toList();
      if (!copies.stream().allMatch(copies.getFirst()::equals)) {
        found.add(Violation.of(Violation.Check.REPLICAS, "%s has %s", group.shard, copies));
      }
      stored.addAll(copies.getFirst());
    }
    return stored;
  }

  private List<CellVersion> read(Machine machine, Rows rows) {
    CellTable table = CellTable.of(datastore().id(), DATASTORE);
    return machine.database.inspect(sql -> {
      CellReader reader = new CellReader(sql, table);
      // A replica makes the table only for its first row.
      return sql.tables().contains(table.cells())
          ? reader.loadUpTo(rows.read(reader), Long.MAX_VALUE)
          : List.of();
    });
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

  /** The same, and no machine is told. */
  Catalog commitQuietly(UnaryOperator<Catalog> change) {
    catalog = change.apply(catalog);
    return catalog;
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
    if (catalog.datastores().containsKey(DatastoreNames.LEDGER)) {
      Snapshots.serve(host);
      TransactionHost transactions = new TransactionHost(host, machine.router());
      if (purges) {
        new Purger(host, directory, machine.clock).start();
      }
      while (!recovers) {
        Deadline.inMillis(100).pause(100);
      }
      transactions.start();
    }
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
