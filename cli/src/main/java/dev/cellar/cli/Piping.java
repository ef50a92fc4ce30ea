package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.client.CellarException;
import dev.cellar.client.Change;
import dev.cellar.client.GroupInfo;
import dev.cellar.client.OverloadedException;
import dev.cellar.client.Subscription;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Feeds a group's changes or a queue's messages to a command, or to standard output. */
final class Piping {
  /** The help of both commands that use it. */
  static final String FOOTER =
      "%nCOMMAND runs once for each change, with the change as JSON on its input and its id in"
          + " CELLAR_CHANGE_ID. Exit code 0 acknowledges the change; any other has it retried, and"
          + " in the end parked. Without a command, changes are printed and acknowledged.";

  private static final long IDLE_CHECK_MILLIS = 200;

  @Option(names = "--threads", paramLabel = "N", description = "Partitions at a time. Default: 1.")
  int threads = 1;

  @Option(names = "--timeout", paramLabel = "SECONDS", description = "For each run. Default: 300.")
  long timeoutSeconds = 300;

  @Option(names = "--until-idle", description = "Stop once nothing is left but dead letters.")
  boolean untilIdle;

  /** Says no more than its message, which becomes a dead letter's error. */
  private static final class CommandFailure extends Exception {
    CommandFailure(String message) {
      super(message, null, false, false);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // The class's name would only be noise.
    public String toString() {
      return String.valueOf(getMessage());
    }
  }

  /** Runs until it is idle, interrupted, or meets a failure that no retry can mend. */
  int run(Subscription source, List<String> command, Terminal terminal) {
    CompletableFuture<RuntimeException> fatal = new CompletableFuture<>();
    CompletableFuture<Trigger> trigger = new CompletableFuture<>();
    TriggerOptions options =
        TriggerOptions.DEFAULT
            .threads(threads)
            .timeout(Duration.ofSeconds(timeoutSeconds))
            .listener((change, failure) -> {
              if (failure instanceof CommandException own) {
                fatal.complete(own);
                trigger.join().close();
              } else if (failure instanceof CellarException refused && isFinal(refused)) {
                fatal.complete(refused);
              } else {
                terminal.error(describe(change, failure));
              }
            });
    trigger.complete(source.consume(options, (change, _) -> deliver(change, command, terminal)));
    Thread hook = new Thread(trigger.join()::close);
    Runtime.getRuntime().addShutdownHook(hook);
    try (Trigger _ = trigger.join()) {
      while (!fatal.isDone() && !(untilIdle && isIdle(source.describe()))) {
        fatal
            .copy()
            .completeOnTimeout(
                null, untilIdle ? IDLE_CHECK_MILLIS : Integer.MAX_VALUE, TimeUnit.MILLISECONDS)
            .join();
      }
    } finally {
      Runtime.getRuntime().removeShutdownHook(hook);
    }
    if (fatal.isDone()) {
      throw fatal.join();
    }
    return 0;
  }

  private static boolean isIdle(GroupInfo group) {
    return group.lag() == 0 && group.exact();
  }

  private static boolean isFinal(CellarException e) {
    return e.status() / 100 == 4 && !(e instanceof OverloadedException);
  }

  private static String describe(@Nullable Change change, Throwable failure) {
    return change == null
        ? failure.getMessage() + "; still trying"
        : "change %s failed on attempt %d: %s"
            .formatted(change.id(), change.attempt(), failure.getMessage());
  }

  private static void deliver(Change change, List<String> command, Terminal terminal)
      throws CommandFailure, InterruptedException {
    String line = Changes.jsonLine(change);
    if (command.isEmpty()) {
      terminal.printJson(line);
      return;
    }
    Process process = start(command, change);
    try {
      List<Thread> pipes =
          List.of(
              pipe(
                  new ByteArrayInputStream((line + "\n").getBytes(UTF_8)),
                  process.getOutputStream(),
                  true),
              pipe(process.getInputStream(), terminal.out(), false),
              pipe(process.getErrorStream(), terminal.err(), false));
      int code = process.waitFor();
      for (Thread pipe : pipes) {
        pipe.join();
      }
      if (code != 0) {
        throw new CommandFailure(command.getFirst() + " exited with code " + code);
      }
    } catch (InterruptedException e) {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
      throw e;
    }
  }

  private static Process start(List<String> command, Change change) {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("CELLAR_CHANGE_ID", change.id());
    try {
      return builder.start();
    } catch (IOException e) {
      throw new CommandException(String.valueOf(e.getMessage()).strip());
    }
  }

  private static Thread pipe(InputStream from, OutputStream to, boolean closeAtEnd) {
    return Thread.ofPlatform()
        .daemon()
        .start(() -> {
          try (from;
              OutputStream _ = closeAtEnd ? to : null) {
            from.transferTo(to);
          } catch (IOException _) {
            // A command need not read its input. Its exit code says how it went.
          }
        });
  }
}
