package dev.cellar.http.meters;

import dev.cellar.model.CellOp;

/** A kind of operation that users ask for. A batch holds many. */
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
  SEND(true);

  private final boolean writes;

  Action(boolean writes) {
    this.writes = writes;
  }

  public static Action of(CellOp.Kind kind) {
    return switch (kind) {
      case GET -> GET;
      case PUT -> PUT;
      case PATCH -> PATCH;
      case DELETE -> DELETE;
    };
  }

  boolean writes() {
    return writes;
  }
}
