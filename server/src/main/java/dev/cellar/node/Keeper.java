package dev.cellar.node;

import dev.cellar.backup.BackupHost;
import dev.cellar.catalog.CatalogHost;
import dev.cellar.catalog.Directory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.feed.FeedHost;
import dev.cellar.orchestrator.Mover;
import dev.cellar.orchestrator.Orchestrator;
import dev.cellar.orchestrator.Orders;
import dev.cellar.orchestrator.Relearner;
import dev.cellar.orchestrator.VoterChanges;
import dev.cellar.raft.Peer;
import dev.cellar.raft.RaftHost;
import dev.cellar.raft.Rpc;
import dev.cellar.routing.DatastoreKeeper;
import dev.cellar.security.TokenKeeper;
import dev.cellar.shard.Purger;
import dev.cellar.shard.ShardHost;
import dev.cellar.storage.Database;
import dev.cellar.storage.Stamp;
import java.nio.file.Path;
import java.util.List;

/**
 * The parts that only a node with a database has: its replica, its share of the catalog, and the
 * work that leaders do.
 */
record Keeper(
    Database database,
    CatalogHost catalog,
    ShardHost shard,
    FeedHost feed,
    Orchestrator orchestrator,
    Purger purger,
    Relearner relearner,
    List<Runnable> starters) {
  static Keeper open(
      Parts parts,
      Setup setup,
      DataDirectory data,
      Database database,
      Stamp stamp,
      Rpc rpc,
      Directory directory,
      NodeClock clock) {
    Path logs = data.logsOf(stamp.node());
    RaftHost raft =
        parts.add(
            new RaftHost(
                stamp.cluster(),
                new Peer(stamp.node(), stamp.address()),
                setup.bind(),
                setup.tls(),
                logs,
                rpc));
    parts.add(new AddressBook(directory, raft.addresses()));
    CatalogHost catalog = parts.add(new CatalogHost(raft, rpc, directory, logs));
    ShardHost shard = parts.add(new ShardHost(database, stamp, raft, rpc, directory, clock));
    FeedHost feed = parts.add(new FeedHost(shard, directory));
    Orchestrator orchestrator =
        parts.add(
            new Orchestrator(
                stamp.node(), catalog, directory, new DatastoreKeeper(catalog, directory), clock));
    Mover mover = parts.add(new Mover(shard, directory, stamp.address()));
    Relearner relearner = parts.add(new Relearner(catalog, shard, directory, clock));
    Purger purger = parts.add(new Purger(shard, directory, clock));
    parts.add(new BackupHost(catalog, shard, directory, clock)).start();
    VoterChanges.serve(rpc, raft, directory);
    Orders.serve(orchestrator);
    TokenKeeper.serve(orchestrator);
    parts.add(new Formation(catalog, directory));
    return new Keeper(
        database,
        catalog,
        shard,
        feed,
        orchestrator,
        purger,
        relearner,
        List.of(
            shard::start,
            purger::start,
            feed::start,
            catalog::start,
            orchestrator::start,
            mover::start,
            relearner::start));
  }

  void start() {
    starters.forEach(Runnable::run);
  }
}
