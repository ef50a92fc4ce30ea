package dev.cellar.cli.consuming;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.OutputException;
import dev.cellar.cli.StandardOutput;
import dev.cellar.cli.Terminal;
import dev.cellar.client.CellarException;
import dev.cellar.client.Change;
import dev.cellar.client.GroupInfo;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.client.OverloadedException;
import dev.cellar.client.Subscription;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Feeds a group's changes or a queue's messages to a command, or to standard output. */
final class PipeConsumer {
  /** The help of both commands that use it. */
  static final String FOOTER =
      "%nCOMMAND runs once for each change, with the change as JSON on its input and its id in"
          + " CELLAR_CHANGE_ID. Exit code 0 acknowledges the change, once its output is written; any other"
          + " has it retried, and in the end parked. Without a command, changes are printed and"
          + " acknowledged.";

  private static final long IDLE_CHECK_MILLIS = 200;

  @Option(names = "--threads", paramLabel = "N", description = "Batches at a time. Default: 1.")
  int threads = 1;

  @Option(names = "--timeout", paramLabel = "SECONDS", description = "For each run. Default: 300.")
  long timeoutSeconds = 300;

  @Option(names = "--until-idle", description = "Stop once nothing is left but dead letters.")
  boolean untilIdle;

  private boolean paused;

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
              if (failure instanceof CommandException || failure instanceof OutputException) {
                // Closing first has the change given back, with no attempt counted.
                fatal.complete((RuntimeException) failure);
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
      if (!untilIdle) {
        lookOnce(source, terminal);
      }
      while (!fatal.isDone() && !(untilIdle && isIdle(source.describe(), terminal))) {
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

  private boolean isIdle(GroupInfo group, Terminal terminal) {
    boolean idle = group.lag() == 0 && group.exact();
    if (!idle) {
      notePause(group, terminal);
    }
    return idle;
  }

  private void lookOnce(Subscription source, Terminal terminal) {
    try {
      notePause(source.describe(), terminal);
    } catch (CellarException _) {
      // The polls meet the same failure, and report it.
    }
  }

  /** Once for each pause, which would otherwise look like a hang. */
  private void notePause(GroupInfo group, Terminal terminal) {
    if (group.paused() && !paused) {
      terminal.note(group.name() + " is paused, so this waits until it is resumed");
    }
    paused = group.paused();
  }

  private static boolean isFinal(CellarException e) {
    return e.status() / 100 == 4
        && !(e instanceof OverloadedException || e instanceof OutcomeUnknownException);
  }

  private static String describe(@Nullable Change change, Throwable failure) {
    return change == null
        ? failure.getMessage() + "; still trying"
        : "change %s failed on attempt %d: %s"
            .formatted(change.id(), change.attempt(), failure.getMessage());
  }

  private static void deliver(Change change, List<String> command, Terminal terminal)
      throws CommandFailure, InterruptedException {
    String line = CellOutput.jsonLine(change);
    if (command.isEmpty()) {
      terminal.printJson(line);
      return;
    }
    Process process = start(command, change);
    try {
      feed(process, line + "\n");
      Future<Long> output = copy(process.getInputStream(), terminal.out());
      Future<Long> errors = copy(process.getErrorStream(), terminal.err());
      int code = process.waitFor();
      output.get();
      StandardOutput.check(terminal.out());
      if (errors.get() > 0 && terminal.err().checkError()) {
        throw new OutputException("cannot write to standard error", false);
      }
      if (code != 0) {
        throw new CommandFailure(command.getFirst() + " exited with code " + code);
      }
    } catch (ExecutionException e) {
      throw new CommandFailure(
          "cannot read the output of " + command.getFirst() + ": " + e.getMessage());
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

  private static void feed(Process process, String input) {
    Thread.ofPlatform()
        .daemon()
        .start(() -> {
          try (OutputStream to = process.getOutputStream()) {
            to.write(input.getBytes(UTF_8));
          } catch (IOException _) {
            // A command need not read its input. Its exit code says how it went.
          }
        });
  }

  /** Ends with the number of bytes. A failed write shows only in the print stream's state. */
  private static Future<Long> copy(InputStream from, PrintStream to) {
    FutureTask<Long> task =
        new FutureTask<>(() -> {
          try (from) {
            return from.transferTo(to);
          }
        });
    Thread.ofPlatform().daemon().start(task);
    return task;
  }
}
