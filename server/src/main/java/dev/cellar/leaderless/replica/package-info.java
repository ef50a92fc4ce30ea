/** This node's copies of leaderless partitions, and their SQL. */
@NullMarked
package dev.cellar.leaderless.replica;

import org.jspecify.annotations.NullMarked;
