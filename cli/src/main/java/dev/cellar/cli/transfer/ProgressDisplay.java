package dev.cellar.cli.transfer;

import dev.cellar.cli.Terminal;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/** A bar on the last line of a terminal, with notes above it. Logs get the notes alone. */
public final class ProgressDisplay implements AutoCloseable {
  public static final long UNKNOWN_TOTAL = -1;
  private static final int WIDTH = 79;
  private static final String ERASE_LINE = "\r\033[K";

  private final Terminal terminal;
  private final @Nullable ProgressBar bar;

  public ProgressDisplay(Terminal terminal, String task, long total, boolean wanted) {
    this.terminal = terminal;
    this.bar =
        !wanted || !terminal.interactive()
            ? null
            : new ProgressBarBuilder()
                .setTaskName(task)
                .setInitialMax(total)
                .setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(200)
                .setConsumer(new DelegatingProgressBarConsumer(line -> draw(terminal, line), WIDTH))
                .build();
  }

  public void step() {
    stepBy(1);
  }

  public void stepBy(long steps) {
    if (bar != null) {
      bar.stepBy(steps);
    }
  }

  public void note(String message) {
    synchronized (terminal.err()) {
      erase();
      terminal.note(message);
    }
  }

  @Override
  public void close() {
    if (bar != null) {
      bar.close();
    }
    erase();
  }

  private void erase() {
    if (bar != null) {
      draw(terminal, "");
    }
  }

  private static void draw(Terminal terminal, String line) {
    synchronized (terminal.err()) {
      terminal.err().print(ERASE_LINE + line);
      terminal.err().flush();
    }
  }
}
