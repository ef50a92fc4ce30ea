package dev.cellar.consumer;

import org.jspecify.annotations.Nullable;

/**
 * A consumer's request to end or extend its lease.
 *
 * @param change the id of the change that failed, or of the first that is given back
 * @param micros a nack's delay or an extension's length; null for the group's own
 */
record Settlement(Verb verb, @Nullable String change, String error, @Nullable Long micros) {
  /** Gives the whole batch back. */
  static final Settlement RELEASE = new Settlement(Verb.RELEASE, null, "", null);

  enum Verb {
    ACK,
    NACK,
    EXTEND,
    /** Gives changes back untried: no attempt is counted, and there is no back-off. */
    RELEASE
  }
}
