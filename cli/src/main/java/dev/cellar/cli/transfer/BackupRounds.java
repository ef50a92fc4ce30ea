package dev.cellar.cli.transfer;

import dev.cellar.backup.BackupCall;
import dev.cellar.backup.ClusterLink;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.OutputException;
import dev.cellar.cli.Terminal;
import dev.cellar.util.Deadline;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Repeats a backup until the process is told to stop, and outlasts the rounds that fail. */
final class BackupRounds implements ClusterLink {
  private static final long RETRY_MILLIS = 60_000;

  /** Time for a round to let go of the cluster. One that is cut off harms nothing either. */
  private static final long STOP_MILLIS = 5_000;

  private final ClusterLink cluster;
  private final Terminal terminal;
  private final CompletableFuture<Boolean> stopping = new CompletableFuture<>();
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();

  BackupRounds(ClusterLink cluster, Terminal terminal) {
    this.cluster = cluster;
    this.terminal = terminal;
  }

  /** A round that takes longer than the interval is followed by the next at once. */
  void repeat(Duration interval, Consumer<ClusterLink> round) {
    Thread hook = new Thread(this::stop, "stop backup");
    Runtime.getRuntime().addShutdownHook(hook);
    try {
      Deadline next;
      do {
        next = Deadline.inMillis(interval.toMillis());
        if (!succeeds(round) && interval.toMillis() > RETRY_MILLIS) {
          next = Deadline.inMillis(RETRY_MILLIS);
        }
      } while (next.await(stopping).isEmpty() && !stopping.isDone());
    } finally {
      stopped.complete(true);
      if (!stopping.isDone()) {
        Runtime.getRuntime().removeShutdownHook(hook);
      }
    }
  }

  /** Once the process is stopping, a round fails at its next step. */
  @Override
  public <R> R send(BackupCall<R> call) {
    if (stopping.isDone()
        && !(call instanceof BackupCall.EndSession || call instanceof BackupCall.RecordBackup)) {
      throw new CommandException("stopped");
    }
    return cluster.send(call);
  }

  private boolean succeeds(Consumer<ClusterLink> round) {
    try {
      round.accept(this);
      return true;
    } catch (OutputException e) {
      throw e;
    } catch (RuntimeException e) {
      if (!stopping.isDone()) {
        terminal.error(
            "this round failed, and another follows: "
                + Objects.requireNonNullElse(e.getMessage(), e.toString()));
      }
      return false;
    }
  }

  /** A signal is how this command ends, so it is no failure. */
  private void stop() {
    stopping.complete(true);
    Deadline.inMillis(STOP_MILLIS).await(stopped);
    Runtime.getRuntime().halt(0);
  }
}
