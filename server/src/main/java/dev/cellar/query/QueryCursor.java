package dev.cellar.query;

import dev.cellar.error.ProblemException;
import dev.cellar.http.PageCursors;
import org.jspecify.annotations.Nullable;

/**
 * All that a query has done so far. The names of the components are part of the format, since users
 * hold on to cursors.
 *
 * @param query its {@link CellQuery#fingerprint}
 * @param after in an order that is sorted for each page, where the last page ended
 * @param partial the top cells or the totals of what has been read, if that is not all yet
 */
record QueryCursor(
    long query,
    CellSource.Place place,
    Ordering.@Nullable Rank after,
    Reducer.@Nullable Partial partial) {

  /** The groups of the largest aggregate come to about 1,100,000. */
  private static final int MAX_VALUES = 1_250_000;

  static QueryCursor decode(String text, CellQuery query) {
    QueryCursor cursor = PageCursors.decode("after", text, QueryCursor.class, MAX_VALUES);
    if (cursor.query != query.fingerprint()
        || (cursor.place.open().isEmpty() && cursor.place.mark() == null)) {
      throw damaged();
    }
    return cursor;
  }

  static ProblemException damaged() {
    return ProblemException.badRequest(
        "after belongs to another query, or to a dropped datastore of this name; start again");
  }
}
