/**
 * One shard's replica: the sequencer that decides writes, the store that applies them, and reads.
 */
@NullMarked
package dev.cellar.shard;

import org.jspecify.annotations.NullMarked;
