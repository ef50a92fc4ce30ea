/**
 * Queues. A queue is a datastore with one consumer group, whose acknowledged cells are deleted.
 * Polls, leases and dead letters are those of the {@code consumer} package.
 */
@NullMarked
package dev.cellar.queue;

import org.jspecify.annotations.NullMarked;
