/** The benchmarks. Each is a sub-command of {@link dev.cellar.bench.Bench}. */
@NullMarked
package dev.cellar.bench;

import org.jspecify.annotations.NullMarked;
