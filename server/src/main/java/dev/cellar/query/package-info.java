/**
 * Finds and aggregates. A {@link dev.cellar.query.CellSource} yields the cells of one snapshot, a
 * {@link dev.cellar.query.Selection} picks among them, and a {@link dev.cellar.query.Reducer} keeps
 * a page, the top cells or the totals. Start at {@link dev.cellar.query.QueryService}.
 *
 * <p>Invariant: no node keeps a query between two requests. Its cursor holds all that it has done.
 */
@NullMarked
package dev.cellar.query;

import org.jspecify.annotations.NullMarked;
