package dev.cellar.cli.transfer;

import dev.cellar.backup.BackupListener;
import dev.cellar.backup.BackupSummary;
import dev.cellar.cli.Terminal;
import dev.cellar.client.Json;

/** Shows a backup's or a restore's progress, and then its result. */
final class BackupDisplay implements BackupListener, AutoCloseable {
  private final Terminal terminal;
  private ProgressDisplay progress;

  BackupDisplay(Terminal terminal) {
    this.terminal = terminal;
    progress = new ProgressDisplay(terminal, "", 0, false);
  }

  @Override
  public synchronized void begin(String task, long steps) {
    progress.close();
    progress = new ProgressDisplay(terminal, task, steps, true);
  }

  @Override
  public synchronized void advance(long steps) {
    progress.stepBy(steps);
  }

  @Override
  public synchronized void note(String remark) {
    progress.note(remark);
  }

  void conclude(String verb, BackupSummary summary, boolean json) {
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
    progress = new ProgressDisplay(terminal, "", 0, false);
  }
}
