/** Real clusters and database servers for tests. Start with {@code LocalCluster}. */
@NullMarked
package dev.cellar.testkit;

import org.jspecify.annotations.NullMarked;
