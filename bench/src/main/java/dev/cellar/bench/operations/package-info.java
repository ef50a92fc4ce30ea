/** The command line, costs that grow, and pauses of writes. */
@NullMarked
package dev.cellar.bench.operations;

import org.jspecify.annotations.NullMarked;
