/** Raft groups on Apache Ratis, and how nodes call one another, wait and work in the background. */
@NullMarked
package dev.cellar.raft;

import org.jspecify.annotations.NullMarked;
