package dev.cellar.cli.consuming;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.OutputException;
import dev.cellar.cli.ShutdownAction;
import dev.cellar.client.ChangeFeed;
import dev.cellar.client.ChangePage;
import dev.cellar.client.From;
import dev.cellar.client.UnavailableException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "tail", description = "Follow a datastore's changes, as JSON Lines.")
public final class TailCommand extends ClientCommand {
  private static final int PAGE_SIZE = 1000;
  private static final Duration WAIT = Duration.ofSeconds(30);

  @Parameters(paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Option(names = "--from", paramLabel = "WHEN", description = "start, now (default) or a time.")
  @Nullable String from;

  @Option(names = "--cursor", description = "Go on after a cursor that an earlier run printed.")
  @Nullable String cursor;

  @Option(names = "--column", paramLabel = "NAME", description = "Only this column. Repeatable.")
  List<String> columns = List.of();

  @Option(names = "--previous", description = "With the body that each change replaced.")
  boolean previous;

  @Option(names = "--limit", paramLabel = "N", description = "Stop after N changes.")
  long limit = Long.MAX_VALUE;

  @Option(names = "--no-follow", description = "Stop on catching up.")
  boolean stopAtEnd;

  private final Semaphore printing = new Semaphore(1, true);
  private volatile @Nullable String printedThrough;

  @Override
  protected int run() {
    if (from != null && cursor != null) {
      throw usage("give --from or --cursor, not both");
    }
    if (limit < 1) {
      throw usage("--limit must be at least 1");
    }
    printedThrough = cursor;
    try (var _ = new ShutdownAction(this::printCursor)) {
      ChangeFeed feed = client.datastore(datastore).changes();
      follow(previous ? feed.withPrevious() : feed);
    }
    return 0;
  }

  private void follow(ChangeFeed feed) {
    ChangePage page =
        cursor == null
            ? feed.read(from == null ? From.NOW : new From(from), pageSize())
            : feed.readAfter(cursor, pageSize(), Duration.ZERO);
    for (print(page); limit > 0 && !(stopAtEnd && page.caughtUp()); ) {
      try {
        page = feed.readAfter(page.cursor(), pageSize(), stopAtEnd ? Duration.ZERO : WAIT);
      } catch (UnavailableException e) {
        if (stopAtEnd) {
          throw e;
        }
        terminal.error(e.getMessage() + "; still trying");
        continue;
      }
      print(page);
    }
  }

  /** Lets a page that is being printed finish, unless its reader is stuck, and no other begin. */
  private void printCursor() {
    try {
      var _ = printing.tryAcquire(1, TimeUnit.SECONDS);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    String last = printedThrough;
    if (last != null) {
      terminal.note("To go on: --cursor " + last);
    }
  }

  private int pageSize() {
    return (int) Math.min(limit, PAGE_SIZE);
  }

  private void print(ChangePage page) {
    List<String> lines =
        page.changes().stream()
            .filter(change -> columns.isEmpty() || columns.contains(change.column()))
            .map(CellOutput::jsonLine)
            .toList();
    printing.acquireUninterruptibly();
    try {
      if (!lines.isEmpty()) {
        terminal.printJson(String.join("\n", lines));
      }
      printedThrough = page.cursor();
    } catch (OutputException e) {
      if (e.brokenPipe) {
        printedThrough = null; // Its reader may have left earlier pages unread too.
      }
      throw e;
    } finally {
      printing.release();
    }
    limit -= lines.size();
  }
}
