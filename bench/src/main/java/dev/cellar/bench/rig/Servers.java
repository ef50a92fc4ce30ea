package dev.cellar.bench.rig;

import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.Folders;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * How benchmarks set servers up. A database has the same sizes whether it serves Cellar or a peer.
 */
public final class Servers {
  /** A JVM in a 512 MB heap. This undoes the tests' flags, which favour a quick start. */
  public static final List<String> JVM_FLAGS =
      List.of("-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-Xmx512m");

  private Servers() {}

  /** A node's JVM. The script puts the launcher's flags into {@code CELLAR_JAVA_OPTS}. */
  public static List<String> nodeFlags() {
    return Stream.of(
            JVM_FLAGS, List.of(System.getenv().getOrDefault("CELLAR_JAVA_OPTS", "").split(" ")))
        .flatMap(List::stream)
        .filter(flag -> !flag.isEmpty())
        .toList();
  }

  /** A node's MySQL server, set as the production guide says. */
  static DatabaseServer forNode() {
    return start(
        Engine.MYSQL,
        "--skip-log-bin",
        "--innodb-log-writer-threads=OFF",
        "--performance-schema-instrument=memory/%=OFF");
  }

  /** A server of its own with a 1 GiB buffer pool and redo log. Every commit is fsynced. */
  public static DatabaseServer start(Engine engine, String... flags) {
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
