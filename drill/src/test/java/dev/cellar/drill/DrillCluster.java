package dev.cellar.drill;

import dev.cellar.cli.Main;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.DatabaseServer.Engine;
import dev.cellar.testkit.ProcessCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** The drill's cluster: node processes, each on a {@link NodeMachine} of its own. */
final class DrillCluster extends ProcessCluster {
  final Sandbox sandbox;
  private final Engine engine;
  private final Path logs;
  private final List<String> classFlags;
  private final Timeline timeline;
  private final AtomicInteger built = new AtomicInteger();
  private final List<NodeMachine> machines = new CopyOnWriteArrayList<>();

  /** A machine's processes are ended, paused and started only by whoever has claimed it. */
  private final Set<NodeMachine> claimed = ConcurrentHashMap.newKeySet();

  DrillCluster(
      Sandbox sandbox, Engine engine, Path logs, List<String> classFlags, Timeline timeline) {
    this.sandbox = sandbox;
    this.engine = engine;
    this.logs = logs;
    this.classFlags = classFlags;
    this.timeline = timeline;
  }

  /** The machines that are meant to exist, whatever state they are in. */
  List<NodeMachine> machines() {
    return List.copyOf(machines);
  }

  List<String> machineAddresses() {
    return NodeMachine.addresses(machines());
  }

  /** A new machine, claimed by the caller, whose node has not been started. */
  NodeMachine build() {
    NodeMachine machine = new NodeMachine(built.incrementAndGet(), sandbox, engine, logs);
    claimed.add(machine);
    define(_ -> machine.options());
    machines.add(machine);
    return machine;
  }

  /** Founds the cluster. */
  void open(int nodes) {
    NodeMachine founder = build();
    startWithoutWaiting(founder.address);
    List<NodeMachine> rest = IntStream.range(1, nodes).parallel().mapToObj(_ -> build()).toList();
    rest.forEach(machine -> startWithoutWaiting(machine.address));
    machines.forEach(machine -> awaitServing(machine.address));
    claimed.clear();
  }

  void scrap(NodeMachine machine) {
    machines.remove(machine);
    machine.scrap();
  }

  boolean claim(NodeMachine machine) {
    return claimed.add(machine);
  }

  void release(NodeMachine machine) {
    claimed.remove(machine);
  }

  /** Starts whatever has ended, as a service manager would, until the nodes answer. */
  void bringUp(List<NodeMachine> down) {
    eventually()
        .alias("a start of " + down)
        .atMost(Duration.ofMinutes(4))
        .pollInterval(Duration.ofMillis(300))
        .untilAsserted(() -> {
          down.forEach(this::startWhatEnded);
          down.forEach(machine -> http(machine.address).get("/health").ok());
        });
  }

  private void startWhatEnded(NodeMachine machine) {
    if (!machine.database.process().isAlive()) {
      timeline.detail("starting the database of " + machine);
      machine.database.restart();
    }
    if (!isRunning(machine.address)) {
      timeline.detail("starting " + machine);
      startWithoutWaiting(machine.address);
    }
  }

  /** The words that stand for {@code cellar}. */
  List<String> cellar() {
    List<String> command = java(List.of(), Sandbox.MEMORY);
    command.addAll(classFlags);
    command.add(Main.class.getName());
    return command;
  }

  @Override
  protected ChildProcess spawn(NodeOptions options, List<String> arguments) {
    NodeMachine machine =
        machines.stream().filter(it -> it.address.equals(options.listen())).findAny().orElseThrow();
    List<String> command = machine.enter();
    command.addAll(cellar());
    command.addAll(arguments);
    return ChildProcess.start(command, logs.resolve(machine + ".log"));
  }
}
