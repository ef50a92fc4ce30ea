/** The values that every layer shares: cells, keys, tokens, JSON bodies and errors. */
@NullMarked
package dev.cellar.cell;

import org.jspecify.annotations.NullMarked;
