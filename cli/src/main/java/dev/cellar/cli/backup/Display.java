package dev.cellar.cli.backup;

import dev.cellar.backup.Summary;
import dev.cellar.backup.Watcher;
import dev.cellar.cli.Progress;
import dev.cellar.cli.Terminal;
import dev.cellar.client.Json;

/** Shows a backup's or a restore's progress, and then its result. */
final class Display implements Watcher, AutoCloseable {
  private final Terminal terminal;
  private Progress progress;

  Display(Terminal terminal) {
    this.terminal = terminal;
    progress = new Progress(terminal, "", 0, false);
  }

  @Override
  public synchronized void begin(String task, long steps) {
    progress.close();
    progress = new Progress(terminal, task, steps, true);
  }

  @Override
  public synchronized void advance(long steps) {
    progress.stepBy(steps);
  }

  @Override
  public synchronized void note(String remark) {
    progress.note(remark);
  }

  void conclude(String verb, Summary summary, boolean json) {
    close();
    if (json) {
      terminal.printJson(Json.from(summary).text());
    } else {
      int count = summary.datastores().size();
      terminal.print(
          "%s %d %s up to %s: %d versions, %d bytes on disk"
              .formatted(
                  verb,
                  count,
                  count == 1 ? "datastore" : "datastores",
                  summary.time(),
                  summary.versions(),
                  summary.bytes()));
    }
  }

  @Override
  public synchronized void close() {
    progress.close();
    progress = new Progress(terminal, "", 0, false);
  }
}
