package dev.cellar.cells;

import dev.cellar.catalog.DatastoreNames;
import dev.cellar.model.CellOp;

/**
 * An operation of a transaction, as its request has it. A send is a put in the queue's datastore,
 * whose row is the message's key or empty.
 */
public record NamedOp(String datastore, CellOp op) {
  public boolean sends() {
    return DatastoreNames.isQueue(datastore);
  }
}
