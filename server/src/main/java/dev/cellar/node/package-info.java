/** Wires one node together, by hand and in start-up order. */
@NullMarked
package dev.cellar.node;

import org.jspecify.annotations.NullMarked;
