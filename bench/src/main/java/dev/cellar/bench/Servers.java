package dev.cellar.bench;

import dev.cellar.testing.DatabaseServer;
import dev.cellar.testing.DatabaseServer.Engine;

/** Database servers for benchmarks, set alike whether they serve Cellar or a peer. */
final class Servers {
  private Servers() {}

  /** A server of its own with a 1 GiB buffer pool and redo log. Every commit is fsynced. */
  static DatabaseServer start(Engine engine) {
    DatabaseServer server = DatabaseServer.start(engine);
    String redoLog = engine == Engine.MYSQL ? "innodb_redo_log_capacity" : "innodb_log_file_size";
    server.administer(
        "SET GLOBAL innodb_buffer_pool_size = " + (1 << 30),
        "SET GLOBAL " + redoLog + " = " + (1 << 30),
        "SET GLOBAL max_connections = 1000");
    return server;
  }
}
