package dev.cellar.bench;

import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** How benchmarks set servers up. A database is set alike whether it serves Cellar or a peer. */
final class Servers {
  private Servers() {}

  /** A node's JVM as the launcher starts it, in a 512 MB heap. This undoes the tests' flags. */
  static List<String> nodeFlags() {
    return Stream.concat(
            Stream.of("-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-Xmx512m"),
            Stream.of(System.getenv().getOrDefault("CELLAR_JAVA_OPTS", "").split(" ")))
        .filter(flag -> !flag.isEmpty())
        .toList();
  }

  /** A server of its own with a 1 GiB buffer pool and redo log. Every commit is fsynced. */
  static DatabaseServer start(Engine engine, String... flags) {
    Stream<String> sizes =
        Stream.of(
            "--innodb-buffer-pool-size=1G",
            engine == Engine.MYSQL ? "--innodb-redo-log-capacity=1G" : "--innodb-log-file-size=1G",
            "--max-connections=1000");
    Path home = Folders.temporary("db");
    return DatabaseServer.start(
        engine, home, home.resolve("log"), Stream.concat(sizes, Stream.of(flags)).toList());
  }
}
