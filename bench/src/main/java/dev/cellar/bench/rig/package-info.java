/** What the benchmarks share: servers, data, callers and meters. */
@NullMarked
package dev.cellar.bench.rig;

import org.jspecify.annotations.NullMarked;
