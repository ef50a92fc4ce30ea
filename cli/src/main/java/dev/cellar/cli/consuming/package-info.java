/** The commands for the change feed, consumer groups and queues. */
@NullMarked
package dev.cellar.cli.consuming;

import org.jspecify.annotations.NullMarked;
