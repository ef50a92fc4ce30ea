package dev.cellar.api.admin;

import java.util.List;

/**
 * All that the orchestrator would do after an imagined change.
 *
 * @param complete false if the forecast stopped before the cluster came to rest
 */
public record ClusterForecast(
    List<ClusterPlan.Step> steps,
    boolean complete,
    int moves,
    long movedBytes,
    ClusterReport outcome) {}
