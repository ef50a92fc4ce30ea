package dev.cellar.node;

import dev.cellar.backup.Relay;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Report;
import dev.cellar.feed.Groups;
import dev.cellar.http.BackupRoutes;
import dev.cellar.http.BatchRoutes;
import dev.cellar.http.CellRoutes;
import dev.cellar.http.DashboardRoutes;
import dev.cellar.http.DatastoreRoutes;
import dev.cellar.http.EraseRoutes;
import dev.cellar.http.HttpHost;
import dev.cellar.http.IndexRoutes;
import dev.cellar.http.MonitoringRoutes;
import dev.cellar.http.NodeRoutes;
import dev.cellar.http.OperatorRoutes;
import dev.cellar.http.PartitionRoutes;
import dev.cellar.http.RingRoutes;
import dev.cellar.http.Route;
import dev.cellar.http.RouteTable;
import dev.cellar.http.TokenRoutes;
import dev.cellar.index.IndexHost;
import dev.cellar.index.Indexes;
import dev.cellar.index.ValueLimit;
import dev.cellar.leaderless.RingNode;
import dev.cellar.metrics.Backlogs;
import dev.cellar.metrics.ClusterTraffic;
import dev.cellar.metrics.Exposition;
import dev.cellar.orchestrator.Heart;
import dev.cellar.orchestrator.Join;
import dev.cellar.orchestrator.Rescuer;
import dev.cellar.raft.Loop;
import dev.cellar.raft.Rpc;
import dev.cellar.routing.Cells;
import dev.cellar.routing.Datastores;
import dev.cellar.routing.Intake;
import dev.cellar.routing.Router;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.Tokens;
import dev.cellar.security.ApiTokens;
import dev.cellar.security.Authenticator;
import dev.cellar.storage.Database;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node under one identity, from its start until it is closed or the cluster retires it. */
final class Life implements AutoCloseable {
  static final String VERSION = "0.1.0";

  private final Parts parts;
  private final String address;
  private final String id;
  private final Directory directory;
  private final NodeClock clock = new NodeClock(InstantSource.system(), System::nanoTime);
  private final @Nullable Keeper keeper;
  private final Datastores datastores;
  private final RingNode ring;
  private final RouteTable routes;

  static Life start(NodeOptions options) {
    Parts parts = new Parts();
    try {
      return new Life(options, parts);
    } catch (RuntimeException e) {
      parts.close();
      throw e;
    }
  }

  private Life(NodeOptions options, Parts parts) {
    this.parts = parts;
    Setup setup = Setup.of(options);
    address = setup.address();
    if (!options.gateway()) {
      Addresses.checkRaftPort(setup.bind());
    }
    HttpHost http = parts.add(new HttpHost(setup.bind(), setup.tls()));
    Rpc rpc = new Rpc(address, SplitTransport.around(http.transport(), address));
    Supplier<List<String>> seeds =
        () -> Addresses.resolve(options.join()).stream().filter(setup::mayCall).toList();
    Upgrade upgrade = new Upgrade(setup);
    upgrade.refuseOldNodes(http.transport());
    Enrollment enrollment = new Enrollment(setup, rpc);
    if (options.gateway()) {
      id = "g-" + address;
      directory = new Directory(rpc, enrollment.fetchCatalog(options.join()), null, seeds);
      keeper = null;
      ring = parts.add(new RingNode(id, rpc, directory, clock, null));
    } else {
      DataDirectory data = parts.add(new DataDirectory(options.data()));
      Database database = parts.add(setup.openDatabase(data));
      upgrade.migrate(database);
      Enrollment.Enrolled enrolled = enrollment.enroll(data, database);
      id = enrolled.stamp().node();
      directory = new Directory(rpc, enrolled.catalog(), data.catalogFile(), seeds);
      keeper = Keeper.open(parts, setup, data, database, enrolled.stamp(), rpc, directory, clock);
      ring =
          parts.add(
              new RingNode(
                  id,
                  rpc,
                  directory,
                  clock,
                  new RingNode.Disk(database, data.logsOf(id).resolve("ring"))));
    }
    http.transport().belongTo(directory.catalog().cluster());
    Join.relay(rpc, directory);
    Arrival.serve(rpc, id, directory);
    Heart heart =
        parts.add(new Heart(directory, clock, this::report, options.rack(), options.zone()));
    Intake intake = new Intake(clock);
    parts.add(new Loop("watching for pauses", intake::tick)).start();
    Router router = new Router(directory, rpc, id, intake);
    Tokens tokens = new Tokens(router);
    Cells cells = new Cells(router, tokens, ring.cells(), new ValueLimit(directory));
    datastores = new Datastores(router);

    List<Route> all = new ArrayList<>(List.of(http.transport().route(rpc)));
    all.addAll(new CellRoutes(cells).routes());
    all.addAll(new BatchRoutes(cells, http.meters()).routes());
    all.addAll(new EraseRoutes(cells).routes());
    all.addAll(new DatastoreRoutes(datastores, ring).routes());
    all.addAll(new RingRoutes(router, ring).routes());
    all.addAll(new IndexRoutes(new Indexes(router), new ShardReads(router)).routes());
    all.addAll(new BackupRoutes(new Relay(router, cells.leaderless())).routes());
    all.addAll(new NodeRoutes(directory, heart, this::ready).routes());
    all.addAll(new OperatorRoutes(directory, new Rescuer(rpc, directory, heart)).routes());
    all.addAll(new PartitionRoutes(router, tokens).routes());
    all.addAll(new TokenRoutes(directory, clock, setup.tls() != null).routes());
    Consuming consuming = new Consuming(datastores);
    all.addAll(consuming.routes());
    Backlogs backlogs = new Backlogs(new Groups(datastores, consuming.feed()), new Indexes(router));
    Monitored self = new Monitored(id, options.data(), directory, keeper, ring, this::ready);
    Exposition exposition = parts.add(new Exposition(http.meters(), self, backlogs));
    ClusterTraffic traffic = new ClusterTraffic(rpc, http.meters());
    all.addAll(new MonitoringRoutes(router, heart, exposition, traffic, backlogs).routes());
    all.addAll(DashboardRoutes.routes());
    routes = new RouteTable(all);

    if (keeper != null) {
      IndexHost indexes = parts.add(new IndexHost(keeper.shard(), router));
      keeper.start();
      indexes.start();
    }
    ring.start();
    heart.start();
    http.serve(routes, new Authenticator(directory::catalog, directory::vouched));
    parts.add(http::drain);
    parts.add(consuming);
  }

  String id() {
    return id;
  }

  String address() {
    return address;
  }

  Directory directory() {
    return directory;
  }

  Datastores datastores() {
    return datastores;
  }

  @Nullable Keeper keeper() {
    return keeper;
  }

  RouteTable routes() {
    return routes;
  }

  @Override
  public void close() {
    parts.close();
  }

  private boolean ready() {
    Node self = directory.catalog().nodes().get(id);
    String shard = self == null ? null : self.shard();
    return directory.vouched()
        && !Formation.underWay(directory.catalog())
        && (shard == null || directory.leaderOf(shard) != null);
  }

  private Report report() {
    long epoch = directory.catalog().epoch();
    if (keeper == null) {
      return new Report(id, address, true, "none", VERSION, epoch, null, false, 0, 0, List.of());
    }
    return new Report(
        id,
        address,
        false,
        keeper.database().engine(),
        VERSION,
        epoch,
        keeper.shard().report(),
        keeper.catalog().member() != null,
        keeper.shard().failingMicros(),
        ring.heldBytes(),
        Stream.of(
                keeper.shard().warning().stream(),
                keeper.catalog().warning().stream(),
                keeper.relearner().warning().stream(),
                clock.warning().stream(),
                Stream.of(directory.catalog())
                    .filter(_ -> id.equals(directory.leaderOf(Catalog.GROUP)))
                    .flatMap(it -> ApiTokens.warning(it).stream()),
                ring.warning().stream(),
                keeper.purger().warnings().stream(),
                keeper.feed().warnings().stream())
            .flatMap(warnings -> warnings)
            .toList());
  }
}
