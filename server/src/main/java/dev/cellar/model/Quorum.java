package dev.cellar.model;

import dev.cellar.error.ProblemException;

/** A leaderless datastore has {@code n} replicas; a read needs {@code r} and a write {@code w}. */
public record Quorum(int n, int r, int w) {
  public static final int DEFAULT_REPLICAS = 3;
  public static final int MAX_REPLICAS = 9;

  public Quorum {
    if (r > n || w > n) {
      throw ProblemException.badRequest(
          "%s=%d is impossible with n=%d: it counts replicas, so it is at most n"
              .formatted(r > n ? "r" : "w", r > n ? r : w, n));
    }
  }

  public static Quorum majorityOf(int n) {
    return new Quorum(n, n / 2 + 1, n / 2 + 1);
  }

  /** The same with a request's own numbers, where 0 means that it gave none. */
  public Quorum with(int ownR, int ownW) {
    return new Quorum(n, ownR == 0 ? r : ownR, ownW == 0 ? w : ownW);
  }

  /** Whether every read meets every acknowledged write. */
  public boolean overlapping() {
    return r + w > n;
  }
}
