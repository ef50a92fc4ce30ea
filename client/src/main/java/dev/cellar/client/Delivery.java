package dev.cellar.client;

import java.time.Duration;
import java.util.List;

/**
 * A leased batch: the next changes of some keys, in order.
 *
 * @param visibility how long the lease lasts unless it is extended
 */
public record Delivery(String receipt, List<Change> changes, Duration visibility) {}
