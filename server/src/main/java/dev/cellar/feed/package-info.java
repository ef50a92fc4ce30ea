/**
 * The change feed. A cursor is token ranges with a position each, so it outlasts splits and moves.
 */
@NullMarked
package dev.cellar.feed;

import org.jspecify.annotations.NullMarked;
