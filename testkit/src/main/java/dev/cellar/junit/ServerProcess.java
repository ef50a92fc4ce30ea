package dev.cellar.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.client.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The child JVM in which all of this JVM's nodes run. It keeps the server's libraries, logging and
 * Java version apart from those of the tests, and only the first node waits for it to start. Its
 * main class describes what the two say to each other.
 */
final class ServerProcess {
  private static final String MAIN_CLASS = "dev.cellar.cli.temporary.TestKitServer";
  private static final String OK = "ok ";
  private static final String FAILED = "failed ";
  private static final long EXIT_SECONDS = 20;

  private static final List<String> FLAGS =
      List.of(
          "--sun-misc-unsafe-memory-access=allow",
          "--enable-native-access=ALL-UNNAMED",
          "-XX:+ExitOnOutOfMemoryError",
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:-UsePerfData",
          "-Xlog:disable",
          "-XX:+DisplayVMOutputToStderr",
          "-XX:MaxDirectMemorySize=4g",
          "-Xmx1g",
          // Verifying the kit's own classes is a good part of the first start.
          "-XX:+UnlockDiagnosticVMOptions",
          "-XX:-BytecodeVerificationRemote");

  /** They are meant for the tests' JVM, and may name its agents. */
  private static final List<String> NOT_INHERITED =
      List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS");

  private static @Nullable ServerProcess shared;

  private final Path folder;
  private final Process process;
  private final Writer requests;
  private final BufferedReader answers;

  private ServerProcess(Path java, Path folder) throws IOException {
    this.folder = folder;
    List<String> command = new ArrayList<>(List.of(java.toString()));
    command.addAll(FLAGS);
    command.add("-Dcellar.log=" + System.getProperty("cellar.log", "ERROR"));
    command.add("-Djava.io.tmpdir=" + folder);
    Stream.of(System.getenv().getOrDefault("CELLAR_JAVA_OPTS", "").split("\\s+"))
        .filter(flag -> !flag.isEmpty())
        .forEach(command::add);
    command.addAll(List.of(MAIN_CLASS, folder.toString()));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().keySet().removeAll(NOT_INHERITED);
    builder.environment().put("CLASSPATH", ServerJars.unpack(folder));
    process = builder.start();
    requests = process.outputWriter(UTF_8);
    answers = process.inputReader(UTF_8);
    inBackground("cellar log", this::relayLog);
    // The client's first call would otherwise set its JSON mapper up, after the wait for the node.
    inBackground("cellar preloading", () -> Json.from(Map.of("", List.of())).tree());
    Runtime.getRuntime().addShutdownHook(new Thread(this::end, "cellar cleanup"));
  }

  static synchronized ServerProcess shared() {
    if (shared == null || !shared.process.isAlive()) {
      shared = launch(ServerJava.find());
    }
    return shared;
  }

  /** Returns the node's URL. */
  String startNode() {
    return ask("start");
  }

  void stopNode(String url) {
    ask("stop " + url);
  }

  private static void inBackground(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
  }

  private static ServerProcess launch(Path java) {
    Path folder = null;
    try {
      // By this name a later server knows the folder, should both processes be killed.
      folder = Files.createTempDirectory("cellar-temporary-").toAbsolutePath();
      return new ServerProcess(java, folder);
    } catch (IOException e) {
      if (folder != null) {
        delete(folder);
      }
      throw new IllegalStateException("cannot start Cellar: " + e, e);
    }
  }

  private synchronized String ask(String request) {
    try {
      requests.write(request + "\n");
      requests.flush();
      for (String line; (line = answers.readLine()) != null; ) {
        if (line.startsWith(OK)) {
          return line.substring(OK.length());
        }
        if (line.startsWith(FAILED)) {
          throw new IllegalStateException(
              "Cellar could not " + request + ": " + line.substring(FAILED.length()));
        }
        System.err.println(line); // From the JVM itself, or from an agent in it.
      }
      throw ended(null);
    } catch (IOException e) {
      throw ended(e);
    }
  }

  private static IllegalStateException ended(@Nullable IOException cause) {
    return new IllegalStateException("Cellar's process has ended; see standard error", cause);
  }

  /** Through {@code System.err}, so that it shows where the tests' own output does. */
  private void relayLog() {
    try (BufferedReader log = process.errorReader(UTF_8)) {
      for (String line; (line = log.readLine()) != null; ) {
        System.err.println(line);
      }
    } catch (IOException ignored) {
      // The process has ended.
    }
  }

  private void end() {
    try {
      process.getOutputStream().close();
      process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS);
    } catch (IOException ignored) {
      // It has ended already.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    process.destroyForcibly().onExit().join();
    delete(folder);
  }

  /** The server deletes the folder itself, unless it is killed or the system locks open files. */
  private static void delete(Path folder) {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    } catch (IOException ignored) {
      // It is gone, or a later server will clear it away.
    }
  }
}
