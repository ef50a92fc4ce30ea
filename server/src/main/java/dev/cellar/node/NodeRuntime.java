package dev.cellar.node;

import static java.util.Objects.requireNonNull;

import dev.cellar.audit.AuditTrail;
import dev.cellar.audit.EventKeeper;
import dev.cellar.audit.EventRoutes;
import dev.cellar.auth.ApiTokens;
import dev.cellar.auth.Authenticator;
import dev.cellar.auth.SigningKey;
import dev.cellar.backup.BackupRelay;
import dev.cellar.backup.BackupRoutes;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.NodeReport;
import dev.cellar.cells.BatchRoutes;
import dev.cellar.cells.CellRoutes;
import dev.cellar.cells.CellService;
import dev.cellar.cells.EraseRoutes;
import dev.cellar.cells.TableGuard;
import dev.cellar.cluster.OperatorRoutes;
import dev.cellar.cluster.StatusRoutes;
import dev.cellar.cluster.agent.HeartbeatSender;
import dev.cellar.cluster.agent.QuorumRecovery;
import dev.cellar.cluster.control.Formation;
import dev.cellar.cluster.control.Join;
import dev.cellar.consumer.ConsumerService;
import dev.cellar.consumer.GroupRoutes;
import dev.cellar.consumer.GroupService;
import dev.cellar.dashboard.DashboardRoutes;
import dev.cellar.datastore.DatastoreRoutes;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.datastore.RingRoutes;
import dev.cellar.dynamo.DynamoFront;
import dev.cellar.dynamo.SignedCallers;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedRoutes;
import dev.cellar.feed.FeedService;
import dev.cellar.http.HttpHost;
import dev.cellar.http.Route;
import dev.cellar.http.RouteTable;
import dev.cellar.index.IndexHost;
import dev.cellar.index.IndexRoutes;
import dev.cellar.index.IndexService;
import dev.cellar.index.ValueLimit;
import dev.cellar.leaderless.LeaderlessNode;
import dev.cellar.level.Build;
import dev.cellar.metrics.Backlogs;
import dev.cellar.metrics.ClusterTraffic;
import dev.cellar.metrics.Exposition;
import dev.cellar.metrics.MonitoredNode;
import dev.cellar.metrics.MonitoringRoutes;
import dev.cellar.migration.Migration;
import dev.cellar.query.QueryRoutes;
import dev.cellar.query.QueryService;
import dev.cellar.queue.QueueRoutes;
import dev.cellar.routing.Partitioner;
import dev.cellar.routing.PauseGuard;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.Snapshots;
import dev.cellar.rpc.Rpc;
import dev.cellar.security.ApiTokenRoutes;
import dev.cellar.security.AuditedRoutes;
import dev.cellar.sql.Database;
import dev.cellar.transaction.LedgerRoutes;
import dev.cellar.transaction.OnceSweeper;
import dev.cellar.transaction.TransactionHost;
import dev.cellar.transaction.TransactionRoutes;
import dev.cellar.transaction.TransactionService;
import dev.cellar.upgrade.LevelRoutes;
import dev.cellar.upgrade.StartupCheck;
import dev.cellar.util.Closer;
import dev.cellar.util.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node under one identity, from its start until it is closed or the cluster retires it. */
final class NodeRuntime implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeRuntime.class);

  final String id;
  final String address;
  final ClusterDirectory directory;
  final @Nullable StorageServices storage;
  private final @Nullable TransactionHost transactions;
  final DatastoreService datastores;
  final RouteTable routes;

  private final Closer closer;
  private final NodeClock clock;
  private final LeaderlessNode ring;
  private final HeartbeatSender heartbeats;

  static NodeRuntime start(NodeOptions options, NodeWiring wiring) {
    Closer closer = new Closer();
    try {
      return new NodeRuntime(options, wiring, closer);
    } catch (RuntimeException e) {
      closer.close();
      throw e;
    }
  }

  private NodeRuntime(NodeOptions options, NodeWiring wiring, Closer closer) {
    this.closer = closer;
    clock = wiring.newClock();
    NodeSetup setup = NodeSetup.of(options, wiring);
    SigningKey signingKey = setup.signingKey();
    address = setup.address();
    if (!options.gateway()) {
      Addresses.checkRaftPort(setup.bind());
    }
    HttpHost http = closer.add(new HttpHost(setup.bind(), setup.tls(), DynamoFront::plainRefusal));
    Rpc rpc = wiring.rpc().apply(address, http.transport());
    Supplier<List<String>> seeds =
        () -> Addresses.resolve(options.join()).stream().filter(setup::mayCall).toList();
    new StartupCheck(rpc, setup::mayCall)
        .run(options.gateway() ? null : DataDirectory.catalogFile(options.data()), seeds.get());
    Enrollment enrollment = new Enrollment(setup, rpc);
    if (options.gateway()) {
      id = "g-" + address;
      directory = new ClusterDirectory(rpc, enrollment.fetchCatalog(options.join()), null, seeds);
      storage = null;
      ring = closer.add(new LeaderlessNode(id, rpc, directory, clock, null));
    } else {
      DataDirectory data = closer.add(new DataDirectory(options.data()));
      Database database = closer.add(setup.openDatabase(data));
      new Migration(options.data(), database, address, !options.join().isEmpty()).run(LOG::info);
      Enrollment.Enrolled enrolled = enrollment.enroll(data, database, wiring.firstSettings());
      id = enrolled.stamp().node();
      directory = new ClusterDirectory(rpc, enrolled.catalog(), data.catalogFile(), seeds);
      storage =
          new StorageServices(
              closer, setup, wiring, data, database, enrolled.stamp(), rpc, directory, clock);
      closer.add(new EventKeeper(id, data.eventsFile(), rpc, directory, clock)).start();
      var disk = new LeaderlessNode.Disk(database, data.logsOf(id).resolve("ring"));
      ring = closer.add(new LeaderlessNode(id, rpc, directory, clock, disk));
    }
    http.transport().belongTo(directory.catalog().cluster());
    if (wiring.temporary()) {
      rpc.serve(
          Join.class,
          (_, _) -> {
            throw ProblemException.refused("a temporary node stays alone");
          });
    } else {
      Join.relay(rpc, directory);
    }
    StartupCheck.serve(rpc, directory);
    AddressClaim.serve(rpc, id, directory);
    heartbeats =
        closer.add(
            new HeartbeatSender(directory, clock, this::report, options.rack(), options.zone()));
    PauseGuard pauseGuard = new PauseGuard(clock);
    closer.add(new Loop("watching for pauses", pauseGuard::tick)).start();
    ShardRouter router = new ShardRouter(directory, rpc, id, pauseGuard);
    transactions = storage == null ? null : closer.add(new TransactionHost(storage.shard, router));
    Partitioner partitioner = new Partitioner(router);
    ValueLimit limit = new ValueLimit(directory);
    CellService cells = new CellService(router, partitioner, ring.cells(), new TableGuard(limit));
    CellService items = new CellService(router, partitioner, ring.cells(), limit);
    datastores = new DatastoreService(router);

    AuditTrail trail = new AuditTrail(id, rpc, directory, clock);

    List<Route> all = new ArrayList<>(List.of(http.transport().route(rpc)));
    all.addAll(new CellRoutes(cells).routes());
    all.addAll(new BatchRoutes(cells, http.meters()).routes());
    all.addAll(new EraseRoutes(cells).routes());
    all.addAll(new LedgerRoutes(router).routes());
    all.addAll(new TransactionRoutes(new TransactionService(cells), http.meters()).routes());
    all.addAll(new QueryRoutes(new QueryService(cells)).routes());
    all.addAll(new DatastoreRoutes(datastores, ring).routes());
    all.addAll(new RingRoutes(router, ring).routes());
    all.addAll(new IndexRoutes(new IndexService(router), new ShardReads(router)).routes());
    all.addAll(new BackupRoutes(new BackupRelay(router, cells.leaderless()), trail).routes());
    all.addAll(new EventRoutes(rpc, directory, trail).routes());
    all.addAll(new StatusRoutes(heartbeats, this::ready).routes());
    QuorumRecovery recovery = new QuorumRecovery(rpc, directory, heartbeats);
    all.addAll(new OperatorRoutes(router, partitioner, recovery).routes());
    all.addAll(new LevelRoutes(directory).routes());
    if (clock instanceof MovableClock movable) {
      all.addAll(new ClockRoutes(movable, requireNonNull(storage)).routes());
    }
    all.addAll(new ApiTokenRoutes(directory, clock, setup.tls() != null, signingKey).routes());
    FeedService feed = new FeedService(router);
    ConsumerService consumers = new ConsumerService(router);
    GroupService groups = new GroupService(datastores, feed);
    all.addAll(new FeedRoutes(router, feed).routes());
    all.addAll(new GroupRoutes(groups, consumers).routes());
    all.addAll(new QueueRoutes(groups, consumers).routes());
    Backlogs backlogs = new Backlogs(groups, new IndexService(router));
    var monitored =
        Optional.ofNullable(storage)
            .map(it -> it.monitored(options.data(), requireNonNull(transactions)));
    MonitoredNode self = new MonitoredNode(id, directory, ring, this::ready, monitored);
    Exposition exposition = closer.add(new Exposition(http.meters(), self, backlogs));
    ClusterTraffic traffic = new ClusterTraffic(rpc, http.meters());
    all.addAll(new MonitoringRoutes(router, heartbeats, exposition, traffic, backlogs).routes());
    all.addAll(DashboardRoutes.routes());
    all.add(DynamoFront.root());
    var tokens = new Authenticator(directory::catalog, directory::vouched, clock::agreedMicros);
    var callers = new SignedCallers(tokens, signingKey, clock::agreedMicros);
    DynamoFront dynamo = new DynamoFront(items, clock, trail, callers, http.meters());
    routes = new RouteTable(AuditedRoutes.of(all, trail, router));

    if (storage != null) {
      Snapshots.serve(storage.shard);
      IndexHost indexes = closer.add(new IndexHost(storage.shard, router));

      OnceSweeper sweeper = closer.add(new OnceSweeper(storage.shard, router));
      storage.start();
      indexes.start();
      requireNonNull(transactions).start();
      sweeper.start();
    }
    ring.start();
    heartbeats.start();
    http.serve(routes, dynamo, tokens, directory::catalog);
    if (!wiring.temporary()) {
      closer.add(new HandOverWarmUp(storage == null ? () -> null : storage.shard::replica)).start();
    }
    closer.add(http::drain);
    // These close first, which ends the long polls that the drain would wait for.
    closer.add(consumers);
    closer.add(feed);
    if (storage != null) {
      closer.add(storage.shard::handOver);
    }
  }

  CompletableFuture<ProblemException> unsupportedLevel() {
    return heartbeats.unsupportedLevel();
  }

  @Override
  public void close() {
    closer.close();
  }

  boolean ready() {
    Node self = directory.catalog().nodes().get(id);
    String shard = self == null ? null : self.shard();
    return directory.vouched()
        && !Formation.underWay(directory.catalog())
        && (shard == null || directory.leaderOf(shard) != null);
  }

  private NodeReport report() {
    long epoch = directory.catalog().epoch();
    if (storage == null) {
      return NodeReport.bare(id, address, true, "none", Build.CURRENT, epoch);
    }
    return new NodeReport(
        id,
        address,
        false,
        storage.database.engine(),
        Build.CURRENT,
        epoch,
        storage.shard.report(),
        storage.catalog.member() != null,
        storage.shard.failingMicros(),
        ring.heldBytes(),
        Stream.of(
                storage.shard.warning().stream(),
                storage.catalog.warning().stream(),
                storage.reconciler.warning().stream(),
                clock.warning().stream(),
                Stream.of(directory.catalog())
                    .filter(_ -> id.equals(directory.leaderOf(Catalog.GROUP)))
                    .flatMap(it -> ApiTokens.warnings(it, clock.agreedMicros())),
                ring.warning().stream(),
                storage.purger.warnings().stream(),
                requireNonNull(transactions).warnings().stream(),
                storage.groups.warnings().stream())
            .flatMap(warnings -> warnings)
            .toList());
  }
}
