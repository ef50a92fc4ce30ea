/** Benchmarks. Each class with a main is one, and {@code scripts/bench NAME} runs it. */
@NullMarked
package dev.cellar.bench;

import org.jspecify.annotations.NullMarked;
