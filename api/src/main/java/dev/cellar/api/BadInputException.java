package dev.cellar.api;

import java.util.function.BiFunction;
import java.util.function.Supplier;

/** A check of this package failed. The client and the server each turn it into their own error. */
public final class BadInputException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final ErrorCode code;

  BadInputException(ErrorCode code, String detail) {
    super(detail, null, false, false);
    this.code = code;
  }

  /** Runs a check, and throws what {@code error} makes of a failure's code and detail. */
  public static <T> T translating(
      BiFunction<ErrorCode, String, RuntimeException> error, Supplier<T> check) {
    try {
      return check.get();
    } catch (BadInputException e) {
      throw error.apply(e.code, String.valueOf(e.getMessage()));
    }
  }
}
