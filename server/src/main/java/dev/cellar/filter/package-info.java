/**
 * The {@code where} of conditions, queries and groups. Read {@link dev.cellar.filter.Filter} first.
 *
 * <p>Invariant: a filter sees the same values as an index does, and compares them by the same sort
 * keys. So a query has the same answer with and without an index.
 */
@NullMarked
package dev.cellar.filter;

import org.jspecify.annotations.NullMarked;
