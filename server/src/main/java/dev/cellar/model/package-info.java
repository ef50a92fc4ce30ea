/** The values that every layer shares: cells, keys, tokens, operations and their outcomes. */
@NullMarked
package dev.cellar.model;

import org.jspecify.annotations.NullMarked;
