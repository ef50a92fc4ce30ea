/** Queues. A queue is a datastore with one consumer group, whose acknowledged cells are deleted. */
@NullMarked
package dev.cellar.queue;

import org.jspecify.annotations.NullMarked;
