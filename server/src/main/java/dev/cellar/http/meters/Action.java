package dev.cellar.http.meters;

/** A kind of operation that users ask for. */
public enum Action {
  GET(false),
  PUT(true),
  PATCH(true),
  DELETE(true),
  /** One page of a row, of all rows, or of a history. */
  SCAN(false),
  /** One page from an index. */
  QUERY(false),
  /** One message to a queue. */
  SEND(true),
  /** Many operations, which the route's handler counts one by one. */
  BATCH(false);

  private final boolean writes;

  Action(boolean writes) {
    this.writes = writes;
  }

  boolean writes() {
    return writes;
  }
}
