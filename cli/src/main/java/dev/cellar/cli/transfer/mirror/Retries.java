package dev.cellar.cli.transfer.mirror;

import com.github.shyiko.mysql.binlog.network.ServerException;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.transfer.importing.SourceException;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.client.OverloadedException;
import dev.cellar.client.UnavailableException;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;

/** Starts a mirror's work again after the failures that pass by themselves. */
final class Retries {
  /** Too many connections, a shutdown, a lock, a kill, or a table that was just rebuilt. */
  private static final Set<Integer> PASSING =
      Set.of(1040, 1053, 1205, 1213, 1317, 1412, 1927, 4031);

  interface Attempt {
    int run() throws IOException;
  }

  /** Asks for a new attempt. */
  static final class Again extends IOException {
    private static final long serialVersionUID = 1;

    Again(String why) {
      super(why);
    }
  }

  private Retries() {}

  /**
   * Until {@code started} holds, every failure ends it, so that a wrong address is told at once.
   */
  static int run(Terminal terminal, BooleanSupplier started, Attempt attempt) throws IOException {
    while (true) {
      try {
        return attempt.run();
      } catch (IOException | RuntimeException e) {
        if (!started.getAsBoolean() || !passes(e)) {
          throw e;
        }
        terminal.note("Trying again after: " + e.getMessage());
        pause(Duration.ofSeconds(1));
      }
    }
  }

  static void pause(Duration time) {
    try {
      Thread.sleep(time);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new CommandException("interrupted");
    }
  }

  static boolean passes(Throwable failure) {
    return switch (failure) {
      case CompletionException e -> e.getCause() != null && passes(e.getCause());
      case SourceException e ->
          e.state().startsWith("08") || e.code() < 0 || PASSING.contains(e.code());
      case ServerException e -> PASSING.contains(e.getErrorCode());
      case IOException _,
          UnavailableException _,
          OverloadedException _,
          OutcomeUnknownException _ ->
          true;
      default -> false;
    };
  }
}
