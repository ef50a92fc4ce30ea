package dev.cellar.bench.rig;

import picocli.CommandLine.Option;

/** The options that shape a cluster. */
public final class Layout {
  @Option(names = "--copies", paramLabel = "N", description = "Copies of the data: 1 or 3")
  public int copies = 3;

  @Option(
      names = "--shards",
      paramLabel = "N",
      description = "Cellar's shards. A peer is not sharded.")
  public int shards = 1;

  @Option(
      names = "--sqlite",
      description = "Nodes use embedded SQLite, and not a MySQL server each.")
  public boolean sqlite;

  @Option(
      names = "--no-restart",
      description = "Skips the restart after the datastores are made, for a quick look.")
  public boolean noRestart;

  @Override
  public String toString() {
    return "%d %s of %d on %s%s"
        .formatted(
            shards,
            shards == 1 ? "shard" : "shards",
            copies,
            sqlite ? "SQLite" : "MySQL",
            noRestart ? ", not restarted" : "");
  }
}
