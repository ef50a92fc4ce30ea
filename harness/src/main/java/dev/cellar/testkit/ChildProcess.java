package dev.cellar.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A process that logs to a file and cannot outlive this JVM, even when the JVM is killed. */
public final class ChildProcess {
  private final Process process;
  private final Path log;

  private ChildProcess(Process process, Path log) {
    this.process = process;
    this.log = log;
  }

  /** Starts the command, appending both of its output streams to the log. */
  public static ChildProcess start(List<String> command, Path log) {
    return start(new ProcessBuilder(command), log);
  }

  public static ChildProcess start(ProcessBuilder builder, Path log) {
    Process process =
        launch(builder.redirectErrorStream(true).redirectOutput(Redirect.appendTo(log.toFile())));
    Process reaper = whenJvmEnds("kill -9 \"$1\"", Long.toString(process.pid()));
    var _ = process.onExit().thenRun(reaper::destroyForcibly);
    return new ChildProcess(process, log);
  }

  /** Runs a command that must succeed, and returns what it printed. */
  public static String run(List<String> command) {
    ChildProcess process = start(command, Folders.temporary("run").resolve("log"));
    if (process.awaitExit(Duration.ofMinutes(3)) != 0) {
      throw new IllegalStateException(command + " failed:\n" + process.logTail());
    }
    return process.log();
  }

  /** Starts a shell that runs the script once its input, a pipe from this JVM, closes. */
  static Process whenJvmEnds(String script, String argument) {
    return launch(
        new ProcessBuilder("sh", "-c", "trap '' HUP INT TERM; read _; " + script, "sh", argument)
            .redirectOutput(Redirect.DISCARD)
            .redirectError(Redirect.DISCARD));
  }

  public long pid() {
    return process.pid();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** Sends SIGKILL and waits for the end. */
  public void kill() {
    killAll(List.of(this));
  }

  /** Sends SIGKILL to all of them before waiting for any. */
  public static void killAll(List<ChildProcess> children) {
    children.forEach(child -> child.process.destroyForcibly());
    children.forEach(child -> child.process.onExit().join());
  }

  /** Sends a signal by name, such as {@code STOP}, {@code CONT} or {@code TERM}. */
  public void signal(String name) {
    String command = "kill -" + name + " " + process.pid();
    if (launch(new ProcessBuilder("sh", "-c", command)).onExit().join().exitValue() != 0) {
      throw new IllegalStateException(command + " failed; the log ends:\n" + logTail());
    }
  }

  /** The exit code. A process that is still running at the limit is killed, and this throws. */
  public int awaitExit(Duration limit) {
    if (process.onExit().completeOnTimeout(null, limit.toMillis(), TimeUnit.MILLISECONDS).join()
        == null) {
      kill();
      throw new AssertionError("still running after " + limit + "; the log ends:\n" + logTail());
    }
    return process.exitValue();
  }

  public String log() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String logTail() {
    List<String> lines = log().lines().toList();
    return String.join("\n", lines.subList(Math.max(0, lines.size() - 40), lines.size()));
  }

  private static Process launch(ProcessBuilder builder) {
    try {
      return builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
