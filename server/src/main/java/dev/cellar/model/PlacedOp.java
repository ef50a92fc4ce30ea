package dev.cellar.model;

/**
 * One operation of a transaction, with its token. It has no request id.
 *
 * @param index its place among the transaction's operations
 */
public record PlacedOp(int index, long datastore, CellOp op) {
  public CellRef cell() {
    return new CellRef(datastore, op.key());
  }
}
