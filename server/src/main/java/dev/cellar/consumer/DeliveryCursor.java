package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonInclude;

/**
 * How far some changes have been delivered, and how the next ones have failed so far.
 *
 * @param after they are done up to here
 * @param blamed the position of the last change that failed, or 0
 * @param failures how often that one has
 * @param suspectThrough the end of a batch that failed as a whole. Its changes go out one by one,
 *     which finds the one at fault.
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
public record DeliveryCursor(long after, long blamed, int failures, long suspectThrough) {
  static DeliveryCursor after(long position) {
    return new DeliveryCursor(position, 0, 0, 0);
  }

  /** The number that the next delivery of a change has. */
  int attempt(long position) {
    return 1 + (position == blamed ? failures : position <= suspectThrough ? 1 : 0);
  }

  /** A change's last attempt is made alone too, so that it is surely the last. */
  boolean goesAlone(long position, int maxAttempts) {
    return position <= suspectThrough || (position == blamed && failures + 1 >= maxAttempts);
  }

  DeliveryCursor reaching(long position) {
    long reached = Math.max(after, position);
    return reached >= Math.max(blamed, suspectThrough)
        ? after(reached)
        : new DeliveryCursor(reached, blamed, failures, suspectThrough);
  }

  /** The change has failed, and those before it are done. */
  DeliveryCursor failingAt(long position) {
    return new DeliveryCursor(
        Math.max(after, position - 1), position, attempt(position), suspectThrough);
  }

  DeliveryCursor suspecting(long through) {
    return new DeliveryCursor(after, blamed, failures, Math.max(suspectThrough, through));
  }
}
