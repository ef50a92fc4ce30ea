package dev.cellar.simulation;

import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.routing.PauseGuard;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.Rpc;
import dev.cellar.shard.ShardHost;
import dev.cellar.sql.SimulatedDatabase;
import java.util.function.Consumer;

/** A place on the network where one process runs at a time. Only its database outlasts a crash. */
final class Machine {
  final String name;

  /** Starts the services of a new process, on a thread of that process. */
  final Consumer<Machine> program;

  /** Null unless it holds a replica. */
  SimulatedDatabase database;

  /** Machines reach each other while they are on the same side. */
  int side;

  SimulatedProcess process;
  Rpc rpc;
  ClusterDirectory directory;
  NodeClock clock;

  /** Its running replica, until that is asked to stop. */
  ShardHost host;

  Machine(String name, Consumer<Machine> program) {
    this.name = name;
    this.program = program;
  }

  String address() {
    return name + ":1";
  }

  ShardRouter router() {
    return new ShardRouter(directory, rpc, name, new PauseGuard(clock));
  }

  /** Whether its process has started and not been killed. It may be paused. */
  boolean listening() {
    return rpc != null && process.alive();
  }

  @Override
  public String toString() {
    return name;
  }
}
