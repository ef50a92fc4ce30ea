/**
 * Datastores with no leader. Their partitions lie on a ring of nodes, any node stamps a write, and
 * replicas converge by taking the union of their versions.
 */
@NullMarked
package dev.cellar.leaderless;

import org.jspecify.annotations.NullMarked;
