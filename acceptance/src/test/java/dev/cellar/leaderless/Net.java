package dev.cellar.leaderless;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.CatalogFile;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.leaderless.replica.LocalTables;
import dev.cellar.leaderless.ring.RingChanges;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingState;
import dev.cellar.leaderless.ring.RingView;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.Database;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.testkit.Folders;
import dev.cellar.util.Bytes;
import dev.cellar.util.DurableFile;
import dev.cellar.util.Times;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Nodes of the ring on real databases, with no Raft: the test is the catalog's leader, and decides
 * which messages arrive. There is one datastore, of four partitions.
 */
public final class Net implements AutoCloseable {
  public static final String NAME = "d";

  private record Running(
      Database database, Rpc rpc, ClusterDirectory directory, LeaderlessNode ring) {}

  private final Path home = Folders.temporary("net");
  private final Map<String, Running> running = new ConcurrentHashMap<>();
  private final Map<String, Duration> skews = new ConcurrentHashMap<>();
  private final Set<String> blocked = ConcurrentHashMap.newKeySet();
  private final Set<String> apart = ConcurrentHashMap.newKeySet();
  private final Map<String, Gate> gates = new ConcurrentHashMap<>();
  private final Duration purgeGrace;
  private Catalog catalog;

  /** Messages wait at a gate until it is opened. */
  record Gate(CompletableFuture<Void> reached, CompletableFuture<Void> opened) {}

  Net(int nodes, Quorum quorum) {
    this(nodes, quorum, LeaderlessNode.Disk.PURGE_GRACE);
  }

  Net(int nodes, Quorum quorum, Duration purgeGrace) {
    this.purgeGrace = purgeGrace;
    catalog = catalog(nodes, quorum);
    catalog.nodes().keySet().forEach(this::start);
  }

  public static Catalog catalog(int nodes, Quorum quorum) {
    CatalogEditor joined = Catalog.founded("c", "n1:1", "", "").edit();
    for (int i = 2; i <= nodes; i++) {
      joined.put(Node.spare(joined.newNodeId(), "n" + i + ":1", "", ""));
    }
    Catalog base = joined.done();
    CatalogEditor edit = base.edit();
    RingChanges.admit(base, edit, quorum);
    return edit.put(
            new DatastoreDescriptor(
                edit.newId(),
                NAME,
                0,
                DatastoreDescriptor.State.READY,
                1,
                new DatastoreSettings(Partitioning.HASH, 4, null, 0, 0, 0, 0, quorum),
                Map.of(),
                List.of()))
        .done();
  }

  DatastoreDescriptor datastore() {
    return catalog.datastores().get(NAME);
  }

  /** A node that ran before starts with the catalog that it had. */
  void start(String node) {
    Database database = Database.embedded(home.resolve(node + ".db"));
    database.claim(OwnerStamp.of("c", node, node));
    Rpc rpc =
        new Rpc(
            node + ":1",
            (to, type, scope, message, _) ->
                deliver(node, to.replace(":1", ""), type, scope, message));
    Path file = home.resolve(node + ".catalog");
    if (!Files.exists(file)) {
      DurableFile.write(file, WireCodec.encode(catalog));
    }
    ClusterDirectory directory =
        new ClusterDirectory(rpc, CatalogFile.read(file).orElseThrow(), file, List::of);
    directory.vouch();
    NodeClock clock =
        new NodeClock(
            InstantSource.offset(InstantSource.system(), skews.getOrDefault(node, Duration.ZERO)),
            System::nanoTime);
    clock.compared(0, 3);
    LeaderlessNode ring =
        new LeaderlessNode(
            node,
            rpc,
            directory,
            clock,
            new LeaderlessNode.Disk(database, home.resolve(node + ".ring"), purgeGrace));
    running.put(node, new Running(database, rpc, directory, ring));
    ring.start();
  }

  void stop(String node) {
    Running stopped = running.remove(node);
    stopped.ring.close();
    stopped.database.close();
  }

  void restartWithClock(String node, Duration skew) {
    stop(node);
    skews.put(node, skew);
    start(node);
  }

  void restartEmptied(String node) {
    stop(node);
    List.of("", "-wal", "-shm")
        .forEach(suffix -> Folders.delete(home.resolve(node + ".db" + suffix)));
    start(node);
  }

  /** Runs the work, kills the node, and has its database lose what the work committed. */
  void killAndRewind(String node, Runnable work) {
    stop(node);
    List<String> rewound = List.of(node + ".db", node + ".ring");
    rewound.forEach(name -> copy(name, name + ".before"));
    start(node);
    work.run();
    stop(node);
    rewound.forEach(name -> copy(name + ".before", name));
    start(node);
  }

  /** Whether the text is anywhere in a node's database files. */
  boolean filesHold(String node, String text) {
    return Stream.of(".db", ".db-wal")
        .flatMap(suffix -> DurableFile.read(home.resolve(node + suffix)).stream())
        .anyMatch(bytes -> bytes.indexOf(Bytes.utf8(text)) >= 0);
  }

  Path databaseFile(String node) {
    return home.resolve(node + ".db");
  }

  long erase(String node, String row) {
    return ring(node)
        .cells()
        .erase(datastore(), Bytes.utf8(row), RequestId.random(ThreadLocalRandom.current()));
  }

  /** The bodies that a read of the history gives, newest first. */
  List<String> history(String node, String row) {
    return ring(node)
        .cells()
        .history(datastore(), key(row), Long.MAX_VALUE, 100, ReadConsistency.STRONG)
        .cells()
        .stream()
        .map(cell -> cell.deleted() ? "deleted" : cell.body().text())
        .toList();
  }

  /** Every version, as a backup reads them. */
  List<CellVersion> versions(String node) {
    List<CellVersion> found = new ArrayList<>();
    LeaderlessCells.Mark after = null;
    do {
      LeaderlessCells.Versions page = ring(node).cells().versions(datastore(), after);
      assertThat(page.torn()).isFalse();
      found.addAll(page.cells());
      after = page.next();
    } while (after != null);
    return found;
  }

  /** From now on only these messages fail, each given as {@code Type} or {@code Type>node}. */
  void block(String... messages) {
    blocked.addAll(List.of(messages));
    blocked.retainAll(List.of(messages));
  }

  /** From now on these nodes reach only each other. */
  void isolate(String... nodes) {
    apart.addAll(List.of(nodes));
    apart.retainAll(List.of(nodes));
  }

  /** Holds up one node's messages of a type. */
  Gate hold(String from, String type) {
    return gates.computeIfAbsent(
        from + ">" + type, _ -> new Gate(new CompletableFuture<>(), new CompletableFuture<>()));
  }

  void join(String node) {
    catalog = catalog.edit().put(Node.spare(node, node + ":1", "", "")).done();
    start(node);
  }

  void forget(String node) {
    catalog = catalog.edit().removeNode(node).done();
  }

  /** Takes the ring's next step, and tells the nodes that are not dead or isolated. */
  void step(String... dead) {
    Set<String> up = new HashSet<>(catalog.nodes().keySet());
    up.removeAll(Set.of(dead));
    catalog = RingChanges.step(catalog, up, Set.of(dead), _ -> true, 0);
    up.stream()
        .filter(node -> !apart.contains(node))
        .forEach(node -> running.get(node).directory.accept(catalog));
  }

  /** Streams to the next ring and settles on it. */
  void change(String... dead) {
    step(dead);
    RingState.of(catalog)
        .orElseThrow()
        .target()
        .forEach(member -> eventually().until(() -> local(member.id()).unfilled() == 0));
    step(dead);
  }

  LeaderlessNode ring(String node) {
    return running.get(node).ring;
  }

  RingView.Local local(String node) {
    return ring(node).view(datastore()).local();
  }

  /** A row whose partition has, as this node sees it, such replicas. */
  String rowWhere(String node, Predicate<RingLayout.Home> wanted) {
    RingLayout layout = new RingLayouts(running.get(node).directory).get(datastore().id());
    return IntStream.range(0, 100)
        .mapToObj(i -> "row" + i)
        .filter(row -> wanted.test(layout.homeOf(key(row))))
        .findFirst()
        .orElseThrow();
  }

  /** A null body deletes, and a null id is none. */
  Outcome write(String node, int w, String row, String body, String id) {
    return run(
        node,
        0,
        w,
        new CellOp(
            body == null ? CellOp.Kind.DELETE : CellOp.Kind.PUT,
            key(row),
            body == null ? null : Bytes.utf8(body),
            Condition.NONE,
            0,
            0,
            id == null ? null : new RequestId(id, RequestId.Lifetime.DAY)));
  }

  long put(String node, int w, String row, String body) {
    Outcome outcome = write(node, w, row, body, null);
    assertThat(outcome).isInstanceOf(Outcome.Written.class);
    return ((Outcome.Written) outcome).version();
  }

  /** The body, or else the error's code and detail. */
  String get(String node, int r, String row) {
    return words(run(node, r, 0, CellOp.get(key(row))));
  }

  static String words(Outcome outcome) {
    return switch (outcome) {
      case Outcome.Found(var cell) -> cell.body().text();
      case Outcome.Failed(var problem) -> problem.code().wireName() + ": " + problem.detail();
      default -> outcome.toString();
    };
  }

  /** The bodies in a node's own table, oldest first, with "deleted" for a tombstone. */
  List<String> stored(String node, String row) {
    return running
        .get(node)
        .database
        .read(sql ->
            LocalTables.of(datastore().id()).reader(sql).history(key(row), Long.MAX_VALUE, 100))
        .reversed()
        .stream()
        .map(cell -> cell.deleted() ? "deleted" : cell.body().text())
        .toList();
  }

  long commits(String node) {
    return running.get(node).database.read(LocalTables.of(datastore().id())::commits);
  }

  Outcome run(String node, int r, int w, CellOp op) {
    return run(node, r, w, op, Instant.now().plus(skews.getOrDefault(node, Duration.ZERO)));
  }

  Outcome run(String node, int r, int w, CellOp op, Instant admitted) {
    return ring(node)
        .cells()
        .with(r, w)
        .run(datastore(), List.of(op), ReadConsistency.STRONG, Times.micros(admitted))
        .getFirst();
  }

  CellKey key(String row) {
    return new CellKey(
        datastore().settings().token(Bytes.utf8(row)), Bytes.utf8(row), Bytes.utf8("c"));
  }

  @Override
  public void close() {
    List.copyOf(running.keySet()).forEach(this::stop);
    Folders.delete(home);
  }

  private void copy(String from, String to) {
    DurableFile.write(home.resolve(to), DurableFile.read(home.resolve(from)).orElseThrow());
  }

  private CompletableFuture<Bytes> deliver(
      String from, String to, String type, String scope, Bytes message) {
    Running target = running.get(to);
    if (target == null
        || apart.contains(from) != apart.contains(to)
        || blocked.contains(type)
        || blocked.contains(type + ">" + to)) {
      return CompletableFuture.failedFuture(
          new ProblemException(ErrorCode.NOT_LEADER, "cannot reach " + to));
    }
    Gate gate = gates.get(from + ">" + type);
    return CompletableFuture.supplyAsync(
        () -> {
          if (gate != null) {
            gate.reached.complete(null);
            gate.opened.join();
          }
          return target.rpc.receive(type, scope, message);
        },
        Thread::startVirtualThread);
  }
}
