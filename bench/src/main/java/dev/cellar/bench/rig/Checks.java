package dev.cellar.bench.rig;

/** Checks of answers. A wrong one ends the benchmark, so that it never counts as work. */
public final class Checks {
  private Checks() {}

  public static void check(long expected, long actual, String what) {
    if (expected != actual) {
      throw new IllegalStateException(what + ": " + actual + ", not " + expected);
    }
  }

  public static void check(Object expected, Object actual) {
    if (!expected.equals(actual)) {
      throw new IllegalStateException("read %.500s, not %.500s".formatted(actual, expected));
    }
  }
}
