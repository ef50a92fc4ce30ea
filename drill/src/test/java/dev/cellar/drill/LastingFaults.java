package dev.cellar.drill;

import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Http;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The faults and commands that last: lost copies, nodes that come and go, splits and moves. */
record LastingFaults(DrillCluster site, DrillOperator watch, int nodes) {
  /** Under the running node the schema is dropped, or the whole server starts from nothing. */
  void wipeDatabase(ActiveFault strike, NodeMachine victim) {
    if (strike.dice.nextBoolean()) {
      strike.announce(victim + ", by DROP DATABASE");
      victim.database.empty(victim.databaseUrl);
    } else {
      strike.announce(victim + ", by a new server");
      victim.database.reinstall();
    }
    strike.linger();
  }

  void wipeNode(ActiveFault strike, NodeMachine victim) {
    boolean whole = strike.dice.nextBoolean();
    strike.announce(victim + (whole ? ", with its database" : ", but not its database"));
    site.kill(victim.address);
    victim.pageCache.wipe();
    if (whole) {
      victim.database.reinstall();
    }
    strike.linger();
  }

  void join(ActiveFault strike) {
    if (site.machines().size() <= nodes) {
      strike.announce(strike.newcomer());
    }
  }

  /** The command is repeated, since a node that is cut off meanwhile comes back as a new one. */
  void drain(ActiveFault strike, NodeMachine victim) {
    if (site.machines().size() < nodes) {
      return;
    }
    strike.announce(victim);
    Cluster.eventually()
        .alias("the drain of " + victim)
        .atMost(Duration.ofMinutes(5))
        .pollInterval(Duration.ofSeconds(2))
        .until(() -> {
          var _ = watch.command("PUT", "/v1/nodes/" + victim.address + "/drain", "");
          return !site.isRunning(victim.address);
        });
    if (site.process(victim.address).awaitExit(Duration.ofSeconds(1)) != 0) {
      throw new AssertionError(victim + " failed while it was drained");
    }
    site.scrap(victim);
  }

  void split(ActiveFault strike, String datastore) {
    if (watch.command("POST", "/v1/datastores/" + datastore + "/split", "")) {
      strike.announce(datastore);
    }
  }

  /** Pins a key that clients use to one shard and then to the other, so at least one moves it. */
  void move(ActiveFault strike, String datastore) {
    String path = "/v1/datastores/" + datastore;
    List<String> rows =
        watch.read(path + "/rows?consistency=stale&limit=200").stream()
            .flatMap(page -> page.path("cells").valueStream())
            .map(cell -> cell.path("row").asText())
            .toList();
    if (rows.isEmpty()) {
      return;
    }
    String row = strike.any(rows);
    String pin = path + "/pins/" + Http.encode(row);
    for (String shard : watch.latest().shards()) {
      Optional<String> owner =
          watch
              .send("PUT", pin, "{\"shard\":\"" + shard + "\"}")
              .filter(reply -> reply.status() < 300)
              .map(reply -> reply.json().path("shard").asText());
      if (owner.isPresent() && !owner.get().equals(shard)) {
        strike.announce(datastore + " " + row + " to " + shard);
        strike.linger();
        break;
      }
    }
    var _ = watch.send("DELETE", pin, "");
  }
}
