package dev.cellar.cells;

import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.http.JsonFields;
import dev.cellar.model.CellOp;

/**
 * An operation of a transaction, as its request has it. A send is a put in the queue's datastore,
 * whose row is the message's key or empty, and whose column is its delay or empty.
 */
public record NamedOp(String datastore, CellOp op) {
  private static final long MAX_DELAY_MICROS = 30 * 86_400_000_000L;

  /** The delay that a user has given a message, in microseconds. */
  public static long delay(String text) {
    long micros = JsonFields.micros("delay", text);
    if (micros > MAX_DELAY_MICROS) {
      throw ProblemException.badRequest("a message's delay can be 30d at most");
    }
    return micros;
  }

  public boolean sends() {
    return DatastoreNames.isQueue(datastore);
  }

  /** The delay of a send, in microseconds. */
  public long delay() {
    return op.key().column().length() == 0 ? 0 : op.key().column().leadingLong();
  }
}
