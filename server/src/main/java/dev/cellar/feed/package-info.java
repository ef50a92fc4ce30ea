/**
 * The change feed, consumer groups and queues. A group's definition is kept in the catalog; its
 * place in each partition is kept in that partition's notes, and so splits and moves with it.
 */
@NullMarked
package dev.cellar.feed;

import org.jspecify.annotations.NullMarked;
