package dev.cellar.cli;

/** Runs an action once: when it is closed, or at Ctrl-C or SIGTERM if that comes first. */
public final class ShutdownAction implements AutoCloseable {
  private final Runnable action;
  private boolean done;

  public ShutdownAction(Runnable action) {
    this.action = action;
    Runtime.getRuntime().addShutdownHook(new Thread(this::close, "cleanup"));
  }

  /** Returns only once the action has finished, whichever thread runs it. */
  @Override
  public synchronized void close() {
    if (!done) {
      done = true;
      action.run();
    }
  }
}
