package dev.cellar.leaderless;

import static dev.cellar.testing.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Partitioning;
import dev.cellar.cell.Quorum;
import dev.cellar.cell.RequestId;
import dev.cellar.cell.Times;
import dev.cellar.cell.Wire;
import dev.cellar.raft.DurableFile;
import dev.cellar.raft.Rpc;
import dev.cellar.shard.CellOp;
import dev.cellar.shard.Condition;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Outcome;
import dev.cellar.storage.Database;
import dev.cellar.storage.Stamp;
import dev.cellar.testing.Folders;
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
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Nodes of the ring on real databases, with no Raft: the test is the catalog's leader, and decides
 * which messages arrive. There is one datastore, of four partitions.
 */
final class Net implements AutoCloseable {
  static final String NAME = "d";

  private record Running(Database database, Rpc rpc, Directory directory, RingNode ring) {}

  private final Path home = Folders.temporary("net");
  private final Map<String, Running> running = new ConcurrentHashMap<>();
  private final Map<String, Duration> skews = new ConcurrentHashMap<>();
  private final Set<String> blocked = ConcurrentHashMap.newKeySet();
  private final Set<String> apart = ConcurrentHashMap.newKeySet();
  private final Map<String, Gate> gates = new ConcurrentHashMap<>();
  private Catalog catalog;

  /** Messages wait at a gate until it is opened. */
  record Gate(CompletableFuture<Void> reached, CompletableFuture<Void> opened) {}

  Net(int nodes, Quorum quorum) {
    catalog = catalog(nodes, quorum);
    catalog.nodes().keySet().forEach(this::start);
  }

  static Catalog catalog(int nodes, Quorum quorum) {
    CatalogEditor joined = Catalog.founded("c", "n1:1", "", "").edit();
    for (int i = 2; i <= nodes; i++) {
      joined.put(Node.spare(joined.newNodeId(), "n" + i + ":1", "", ""));
    }
    Catalog base = joined.done();
    CatalogEditor edit = base.edit();
    RingChanges.admit(base, edit, quorum);
    return edit.put(
            new Datastore(
                edit.newId(),
                NAME,
                0,
                Datastore.State.READY,
                1,
                new DatastoreSettings(Partitioning.HASH, 4, null, 0, 0, 0, quorum),
                Map.of(),
                List.of()))
        .done();
  }

  Datastore datastore() {
    return catalog.datastores().get(NAME);
  }

  /** A node that ran before starts with the catalog that it had. */
  void start(String node) {
    Database database = Database.embedded(home.resolve(node + ".db"));
    database.claim(Stamp.of("c", node, node));
    Rpc rpc =
        new Rpc(
            node + ":1",
            (to, type, scope, message, _) ->
                deliver(node, to.replace(":1", ""), type, scope, message));
    Path file = home.resolve(node + ".catalog");
    if (!Files.exists(file)) {
      DurableFile.write(file, Wire.encode(catalog));
    }
    Directory directory =
        new Directory(
            rpc, Wire.decode(DurableFile.read(file).orElseThrow(), Catalog.class), file, List.of());
    directory.vouch();
    NodeClock clock =
        new NodeClock(
            InstantSource.offset(InstantSource.system(), skews.getOrDefault(node, Duration.ZERO)),
            System::nanoTime);
    clock.compared(0, 3);
    RingNode ring =
        new RingNode(
            node, rpc, directory, clock, new RingNode.Disk(database, home.resolve(node + ".ring")));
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
    return ring(node).cells().erase(datastore(), Bytes.utf8(row));
  }

  /** The bodies that a read of the history gives, newest first. */
  List<String> history(String node, String row) {
    return ring(node)
        .cells()
        .history(datastore(), key(row), Long.MAX_VALUE, 100, Consistency.STRONG)
        .cells()
        .stream()
        .map(cell -> cell.deleted() ? "deleted" : cell.body().text())
        .toList();
  }

  /** Every version, as a backup reads them. */
  List<Cell> versions(String node) {
    List<Cell> found = new ArrayList<>();
    Leaderless.Mark after = null;
    do {
      Leaderless.Versions page = ring(node).cells().versions(datastore(), after);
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

  RingNode ring(String node) {
    return running.get(node).ring;
  }

  RingView.Local local(String node) {
    return ring(node).view(datastore()).local();
  }

  /** A row whose partition has, as this node sees it, such replicas. */
  String rowWhere(String node, Predicate<Layout.Home> wanted) {
    Layout layout = new Layouts(running.get(node).directory).get(datastore().id());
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
        .read(sql -> Tables.of(datastore().id()).reader(sql).history(key(row), Long.MAX_VALUE, 100))
        .reversed()
        .stream()
        .map(cell -> cell.deleted() ? "deleted" : cell.body().text())
        .toList();
  }

  long commits(String node) {
    return running.get(node).database.read(Tables.of(datastore().id())::commits);
  }

  Outcome run(String node, int r, int w, CellOp op) {
    return run(node, r, w, op, Instant.now().plus(skews.getOrDefault(node, Duration.ZERO)));
  }

  Outcome run(String node, int r, int w, CellOp op, Instant admitted) {
    return ring(node)
        .cells()
        .with(r, w)
        .run(datastore(), List.of(op), Consistency.STRONG, Times.micros(admitted))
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
          new CellarException(ErrorCode.NOT_LEADER, "cannot reach " + to));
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
