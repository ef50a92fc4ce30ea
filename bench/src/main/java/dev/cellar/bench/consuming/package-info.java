/** Triggers, queues and the lag of indexes. */
@NullMarked
package dev.cellar.bench.consuming;

import org.jspecify.annotations.NullMarked;
