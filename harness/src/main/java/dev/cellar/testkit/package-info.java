/** Clusters, faults and databases for Cellar's own tests. Start with {@code LocalCluster}. */
@NullMarked
package dev.cellar.testkit;

import org.jspecify.annotations.NullMarked;
