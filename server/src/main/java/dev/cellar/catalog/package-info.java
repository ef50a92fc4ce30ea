/**
 * The cluster's definition: nodes, shards, datastores, partition maps and the work under way. It is
 * one immutable value in a Raft group of its own. Times are microseconds.
 *
 * <p>Start at {@code Catalog}. Its leader changes it through {@code CatalogHost}, and every node
 * reads its last known copy from {@code ClusterDirectory}. That copy may be old, so a shard checks
 * ownership in its own log, never in the map alone.
 */
@NullMarked
package dev.cellar.catalog;

import org.jspecify.annotations.NullMarked;
