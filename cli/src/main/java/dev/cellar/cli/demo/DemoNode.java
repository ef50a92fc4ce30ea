package dev.cellar.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.CommandException;
import dev.cellar.node.CellarNode;
import dev.cellar.node.NodeOptions;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A node in a process of its own, so that the demo can kill it. */
public final class DemoNode {
  private static final String SERVING = "serving";

  /** The launcher's flags that a node needs, or that make it start sooner. */
  private static final List<String> INHERITED =
      List.of("--enable-native-access", "--sun-misc", "-Xlog", "-XX:SharedArchiveFile");

  private final Process process;

  /** A killed JVM cannot clean up, so its temporary files go in {@code home}. */
  DemoNode(NodeOptions node, List<String> seeds, Path home) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(flag -> INHERITED.stream().anyMatch(flag::startsWith))
        .forEach(command::add);
    command.addAll(
        List.of("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
    command.addAll(List.of("-Dcellar.log=OFF", "-Djava.io.tmpdir=" + home));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), DemoNode.class.getName()));
    command.addAll(List.of(node.data().toString(), node.listen(), node.rack()));
    command.addAll(seeds);
    try {
      process = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Takes the data directory, the address, the rack and the nodes to join. */
  public static void main(String[] args) throws IOException {
    NodeOptions node = NodeOptions.of(Path.of(args[0]), args[1]);
    List<String> seeds = List.of(args).subList(3, args.length);
    var _ = CellarNode.start(node.located(args[2], node.zone()).joining(seeds));
    System.out.println(SERVING);
    // The pipe closes when the demo ends, however it ends.
    System.in.transferTo(OutputStream.nullOutputStream());
    Runtime.getRuntime().halt(0);
  }

  void awaitServing() {
    String first = "it was stopped";
    try {
      var output = process.inputReader(UTF_8);
      for (String line; (line = output.readLine()) != null; ) {
        if (line.equals(SERVING)) {
          return;
        }
        first = line.startsWith("Exception") ? line : first;
      }
    } catch (IOException _) {
      // It has been killed.
    }
    throw new CommandException("a node did not start: " + first);
  }

  /** Sends SIGKILL, and returns the id that the process had once it is gone. */
  long kill() {
    process.destroyForcibly().onExit().join();
    return process.pid();
  }
}
