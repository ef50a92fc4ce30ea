/** Background work that makes replicas agree: gossip, Merkle trees, filling and purging. */
@NullMarked
package dev.cellar.leaderless.repair;

import org.jspecify.annotations.NullMarked;
