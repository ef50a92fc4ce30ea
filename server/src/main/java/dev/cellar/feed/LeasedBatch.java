package dev.cellar.feed;

import dev.cellar.cell.Cell;
import java.util.List;

/**
 * A leased batch.
 *
 * @param attempts for each change, the number of this delivery
 * @param visibilityMicros how long the lease lasts
 */
public record LeasedBatch(
    Receipt receipt, List<Cell> changes, List<Integer> attempts, long visibilityMicros) {}
