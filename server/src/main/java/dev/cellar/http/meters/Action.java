package dev.cellar.http.meters;

/** A kind of operation that users ask for. */
public enum Action {
  GET,
  PUT,
  PATCH,
  DELETE,
  /** One page of a row, of all rows, or of a history. */
  SCAN,
  /** One page from an index. */
  QUERY,
  /** One message to a queue. */
  SEND,
  /** Many operations, which the route's handler counts one by one. */
  BATCH;

  boolean writes() {
    return this == PUT || this == PATCH || this == DELETE || this == SEND;
  }
}
