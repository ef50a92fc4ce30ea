package dev.cellar.testkit;

import static java.util.Objects.requireNonNull;

import dev.cellar.cli.Main;
import dev.cellar.node.NodeOptions;
import dev.cellar.testkit.DatabaseServer.Engine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.LifecycleMethodExecutionExceptionHandler;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/**
 * Nodes that are {@code cellar serve} processes, for tests in which a process must die or freeze.
 * Annotate the test with {@code @ExtendWith(ProcessCluster.LogsOnFailure.class)}.
 */
public class ProcessCluster extends Cluster {
  private static final List<String> QUICK_AND_SMALL =
      List.of(
          "--sun-misc-unsafe-memory-access=allow",
          "--enable-native-access=ALL-UNNAMED",
          "-XX:+ExitOnOutOfMemoryError",
          "-XX:TieredStopAtLevel=1",
          "-XX:+UseSerialGC",
          "-XX:-UsePerfData",
          // As the launcher does: remarks on the class archive would mix with a command's output.
          "-Xlog:disable",
          "-Xlog:all=warning,cds*=off,aot*=off:stderr",
          "-Xmx256m");

  private static volatile @Nullable ProcessCluster newest;

  private final Path logs = Folders.temporary("logs");
  private final Map<String, ChildProcess> processes = new ConcurrentHashMap<>();
  private final Set<String> frozen = ConcurrentHashMap.newKeySet();
  private final List<String> jvmFlags;

  /** No nodes yet; those added use embedded SQLite. The flags override the defaults. */
  public ProcessCluster(String... jvmFlags) {
    this(null, List.of(jvmFlags));
  }

  /** No nodes yet; those added use the engine's shared server, or SQLite where it is null. */
  @SuppressWarnings("StaticAssignmentInConstructor") // Test classes run one at a time.
  public ProcessCluster(@Nullable Engine engine, List<String> jvmFlags) {
    super(engine == null ? null : DatabaseServer.shared(engine));
    this.jvmFlags = jvmFlags;
    newest = this;
  }

  /** Starts any {@code cellar} command in a JVM of its own. */
  public static ChildProcess cellar(List<String> jvmFlags, List<String> arguments, Path log) {
    List<String> command = cellar(jvmFlags, requireNonNull(log.getParent()));
    command.addAll(arguments);
    return ChildProcess.start(command, log);
  }

  /** What stands for {@code cellar}, to add arguments to. */
  public static List<String> cellar(List<String> jvmFlags, Path temporary) {
    List<String> command = java(jvmFlags, temporary);
    command.addAll(ClassArchive.flags());
    command.add(Main.class.getName());
    return command;
  }

  /** A JVM and its flags, to add a class path and a class to. */
  public static List<String> java(List<String> jvmFlags, Path temporary) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(QUICK_AND_SMALL);
    command.add("-Djava.io.tmpdir=" + temporary); // A killed JVM cannot clean up.
    command.addAll(jvmFlags);
    return command;
  }

  /** The node's latest process. Its log covers the earlier ones too. */
  public ChildProcess process(String address) {
    return requireNonNull(processes.get(address), address);
  }

  /** {@code kill -9}, sent to all of them before waiting for any. */
  public void kill(String... addresses) {
    kill(List.of(addresses));
  }

  public void kill(List<String> addresses) {
    ChildProcess.killAll(addresses.stream().map(this::process).toList());
    addresses.forEach(frozen::remove);
  }

  /** SIGTERM; returns once the process has ended. */
  public void stop(String address) {
    process(address).signal("TERM");
    process(address).awaitExit(Duration.ofSeconds(60));
  }

  /** SIGSTOP. */
  public void freeze(String address) {
    frozen.add(address);
    process(address).signal("STOP");
  }

  /** SIGCONT. */
  public void thaw(String address) {
    process(address).signal("CONT");
    frozen.remove(address);
  }

  /** Thaws what is frozen and starts what is dead. */
  public void revive() {
    List.copyOf(frozen).forEach(this::thaw);
    start(processes.keySet().stream().filter(address -> !isRunning(address)).toList());
  }

  @Override
  public boolean isRunning(String address) {
    ChildProcess process = processes.get(address);
    return process != null && process.isAlive() && !frozen.contains(address);
  }

  @Override
  protected void launch(NodeOptions options) {
    List<String> arguments = new ArrayList<>(List.of("serve"));
    arguments.addAll(List.of("--data", options.data().toString(), "--listen", options.listen()));
    arguments.addAll(List.of("--rack", options.rack(), "--zone", options.zone()));
    if (!options.join().isEmpty()) {
      arguments.addAll(List.of("--join", String.join(",", options.join())));
    }
    if (options.database() != null) {
      arguments.addAll(List.of("--database", options.database()));
    }
    if (options.security().credentials() != null) {
      arguments.addAll(List.of("--credentials", options.security().credentials().toString()));
    }
    if (options.gateway()) {
      arguments.add("--gateway");
    }
    processes.put(options.listen(), spawn(options, arguments));
  }

  /**
   * Starts the process of a node, given the arguments of its {@code cellar} command. A node with
   * other wiring is a {@link TestNode}.
   */
  protected ChildProcess spawn(NodeOptions options, List<String> arguments) {
    Path log = logs.resolve(options.data().getFileName() + ".log");
    if (wiring().equals(TestWiring.STANDARD)) {
      return cellar(jvmFlags, arguments, log);
    }
    List<String> command = java(jvmFlags, logs);
    command.addAll(ClassArchive.flags());
    command.add(TestNode.class.getName());
    command.addAll(wiring().arguments());
    command.addAll(arguments.subList(1, arguments.size()));
    return ChildProcess.start(command, log);
  }

  @Override
  protected void awaitServing(String address) {
    ChildProcess process = process(address);
    eventually()
        .failFast(address + " ended as it started", () -> !process.isAlive())
        .untilAsserted(() -> http(address).get("/health").ok());
  }

  @Override
  protected void haltAll() {
    kill(List.copyOf(processes.keySet()));
  }

  /** Prints the end of each node's log when a test or its set-up fails. */
  public static final class LogsOnFailure
      implements TestExecutionExceptionHandler, LifecycleMethodExecutionExceptionHandler {
    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable failure)
        throws Throwable {
      if (newest != null) {
        newest.processes.forEach(
            (address, process) -> System.err.println("--- " + address + "\n" + process.logTail()));
      }
      throw failure;
    }

    @Override
    public void handleBeforeAllMethodExecutionException(ExtensionContext context, Throwable failure)
        throws Throwable {
      handleTestExecutionException(context, failure);
    }

    @Override
    public void handleBeforeEachMethodExecutionException(
        ExtensionContext context, Throwable failure) throws Throwable {
      handleTestExecutionException(context, failure);
    }
  }
}
