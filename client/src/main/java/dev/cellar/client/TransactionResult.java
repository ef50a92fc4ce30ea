package dev.cellar.client;

import java.time.Instant;
import java.util.List;

/**
 * A transaction that has taken effect.
 *
 * @param results one for each step
 * @param time its commit time. A read as of it shows all the writes.
 * @param repeated whether an earlier attempt, or an earlier call with its key, had committed it
 */
public record TransactionResult(List<Result> results, Instant time, boolean repeated) {}
