package dev.cellar.cli;

/** Ends a command whose output could not be written. */
public final class OutputException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Whether the reader of a pipe has gone, as {@code head} does once it has enough. */
  public final boolean brokenPipe;

  /** Whether the command had changed something by then. */
  final boolean afterChange;

  public OutputException(String message, boolean brokenPipe) {
    this(message, brokenPipe, false);
  }

  private OutputException(String message, boolean brokenPipe, boolean afterChange) {
    super(message);
    this.brokenPipe = brokenPipe;
    this.afterChange = afterChange;
  }

  OutputException afterChange() {
    return new OutputException("the change was made, but " + getMessage(), brokenPipe, true);
  }
}
