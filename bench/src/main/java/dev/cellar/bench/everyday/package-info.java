/** Everyday jobs, each defined once and run on Cellar and on MongoDB. */
@NullMarked
package dev.cellar.bench.everyday;

import org.jspecify.annotations.NullMarked;
