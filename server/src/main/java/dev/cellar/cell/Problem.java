package dev.cellar.cell;

import org.jspecify.annotations.Nullable;

/**
 * An error as a value.
 *
 * @param detail names the cause, in words for users
 * @param hint where to try instead, for the codes that redirect
 */
public record Problem(ErrorCode code, String detail, @Nullable String hint) {
  public Problem(ErrorCode code, String detail) {
    this(code, detail, null);
  }

  public CellarException exception() {
    return new CellarException(this);
  }
}
