/**
 * A deterministic simulation of the data path. Start at {@code Simulation}.
 *
 * <p>The shipped code runs unchanged: routing, shard hosts, sequencers, leases, stores and their
 * SQL, splits, moves and the executor of the catalog's steps. Each of its threads is a virtual
 * thread that the {@code Scheduler} runs on the test's own thread, one at a time, until it waits.
 * Raft, the network, the clocks and the catalog's storage are fakes, and all chance comes from one
 * seed.
 *
 * <p>Threads switch only where they wait, so races between two statements are not explored. Nor are
 * Ratis, changes of membership, snapshots or purging; the drill covers those.
 */
package dev.cellar.simulation;
