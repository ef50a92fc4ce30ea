package dev.cellar.cli.transfer.importing;

/** A failure of a {@link SourceDatabase}. It has no cause, which could show a password. */
public final class SourceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int code;
  private final String state;

  SourceException(String message, int code, String state) {
    super(message);
    this.code = code;
    this.state = state;
  }

  /** The server's error number. */
  public int code() {
    return code;
  }

  /** The SQLSTATE, or nothing. */
  public String state() {
    return state;
  }
}
