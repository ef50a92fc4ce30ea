package dev.cellar.drill;

import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.DatabaseServer.Engine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** What one node runs on: an address, a wall clock, a disk, and a database server with another. */
final class NodeMachine {
  private static final List<String> SMALL_DATABASE =
      List.of(
          "--performance-schema=OFF",
          "--innodb-buffer-pool-size=32M",
          "--innodb-use-native-aio=OFF", // So many servers could use up the kernel's contexts.
          "--max-binlog-size=16M",
          "--binlog-expire-logs-seconds=30",
          "--host-cache-size=0");

  private static final String FAKETIME =
      Sandbox.shell("find /usr/lib* -maxdepth 3 -name libfaketimeMT.so.1 -print -quit").strip();

  final String name;
  final String address;
  final Disk disk;
  final PageCache pageCache;
  final Disk databaseDisk;
  final DatabaseServer database;
  final String databaseUrl;
  private final List<String> enterNetwork;
  private final Path clock;

  NodeMachine(int number, Sandbox sandbox, Engine engine, Path logs) {
    if (FAKETIME.isEmpty()) {
      throw new IllegalStateException("libfaketime is missing: scripts/drill installs it");
    }
    name = "node" + number;
    String host = "127.1.%d.%d".formatted(number / 256, number % 256);
    address = host + ":7070";
    enterNetwork = sandbox.plugIn(name, host);
    clock = Sandbox.MEMORY.resolve(name + ".clock");
    skewClock(Duration.ZERO);
    disk = Disk.mount(name);
    pageCache = disk.pageCache();
    databaseDisk = Disk.mount(name + "-database");
    database =
        DatabaseServer.start(
            engine, databaseDisk.path(), logs.resolve(name + "-database.log"), SMALL_DATABASE);
    databaseUrl = database.newDatabaseUrl();
  }

  static List<String> addresses(List<NodeMachine> machines) {
    return machines.stream().map(machine -> machine.address).toList();
  }

  NodeOptions options() {
    return NodeOptions.of(pageCache.root.resolve("data"), address).withDatabase(databaseUrl);
  }

  /** The words that run a command with this machine's network, page cache and wall clock. */
  List<String> enter() {
    List<String> words = new ArrayList<>(enterNetwork);
    words.addAll(pageCache.enter(FAKETIME));
    words.addAll(
        List.of(
            "FAKETIME_TIMESTAMP_FILE=" + clock,
            "FAKETIME_CACHE_DURATION=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0")); // It makes a JVM's timed waits spin.
    return words;
  }

  /** The node sees the change within two seconds. */
  void skewClock(Duration offset) {
    String seconds = String.format(Locale.ROOT, "%+.3f", offset.toMillis() / 1000.0);
    Sandbox.shell("echo %s >%2$s.new; mv %2$s.new %2$s".formatted(seconds, clock));
  }

  void scrap() {
    database.kill();
    databaseDisk.unmount();
    disk.unmount();
  }

  @Override
  public String toString() {
    return name;
  }
}
