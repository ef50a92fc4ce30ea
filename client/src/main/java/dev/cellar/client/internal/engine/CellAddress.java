package dev.cellar.client.internal.engine;

/** A cell of any datastore. */
public record CellAddress(String datastore, String row, String column) {
  @Override
  public String toString() {
    return datastore + "/" + row + "/" + column;
  }
}
