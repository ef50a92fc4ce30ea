package dev.cellar.cells;

import dev.cellar.error.Problem;
import dev.cellar.http.Response;

/** The refusal of one operation, while a batch or a transaction is being read. */
public final class BadOperationException extends RuntimeException {
  private final transient Problem problem;
  private final int index;

  BadOperationException(Problem problem, int index) {
    super("operation " + index + ": " + problem.detail(), null, false, false);
    this.problem = problem;
    this.index = index;
  }

  public Response response() {
    return BatchRoutes.failure(problem, index);
  }
}
