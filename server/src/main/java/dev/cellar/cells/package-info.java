/** The API of cells: single operations, batches, scans, histories and erasure. */
@NullMarked
package dev.cellar.cells;

import org.jspecify.annotations.NullMarked;
