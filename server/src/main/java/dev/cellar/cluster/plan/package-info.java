/**
 * Decides what the cluster does next, with no I/O. Start at {@code Planner}.
 *
 * <p>It maps the catalog, the heartbeats and the time to steps, each with a reason in words. Its
 * order is: restore replication, keep the reserve, form new shards, balance. Dry runs and
 * simulations use the same code.
 */
@NullMarked
package dev.cellar.cluster.plan;

import org.jspecify.annotations.NullMarked;
