/**
 * The values that every layer shares: cells, keys, tokens, operations and their outcomes. Nothing
 * here does I/O. {@code CellChange} decides what a write does to a cell.
 */
@NullMarked
package dev.cellar.model;

import org.jspecify.annotations.NullMarked;
