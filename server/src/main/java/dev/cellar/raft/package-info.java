/** Raft groups on Apache Ratis, and how nodes call and wait for one another. */
@NullMarked
package dev.cellar.raft;

import org.jspecify.annotations.NullMarked;
