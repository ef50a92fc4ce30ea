package dev.cellar.consumer;

import dev.cellar.model.CellVersion;
import java.util.List;

/**
 * A leased batch.
 *
 * @param attempts for each change, the number of this delivery
 * @param visibilityMicros how long the lease lasts
 */
record LeasedBatch(
    Receipt receipt, List<CellVersion> changes, List<Integer> attempts, long visibilityMicros) {}
