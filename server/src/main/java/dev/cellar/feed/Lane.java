package dev.cellar.feed;

/**
 * A place in a sequence of changes, with the failures just ahead of it.
 *
 * @param after every change up to here is done, or belongs to a row that was set aside
 * @param blamed the position of the last change that failed, or 0
 * @param failures how often that one has
 * @param suspectThrough the end of a batch that failed as a whole. Its changes go out one by one,
 *     which finds the one at fault.
 */
record Lane(long after, long blamed, int failures, long suspectThrough) {
  static Lane after(long position) {
    return new Lane(position, 0, 0, 0);
  }

  /** The number that the next delivery of a change has. */
  int attempt(long position) {
    return 1 + (position == blamed ? failures : position <= suspectThrough ? 1 : 0);
  }

  /** A change's last attempt is made alone too, so that it is surely the last. */
  boolean oneAtATime(int maxAttempts) {
    return after < suspectThrough || (after < blamed && failures + 1 >= maxAttempts);
  }

  Lane reaching(long position) {
    return new Lane(Math.max(after, position), blamed, failures, suspectThrough);
  }

  /** The change has failed, and those before it are done. */
  Lane failingAt(long position) {
    return new Lane(Math.max(after, position - 1), position, attempt(position), suspectThrough);
  }

  Lane suspecting(long through) {
    return new Lane(after, blamed, failures, Math.max(suspectThrough, through));
  }
}
