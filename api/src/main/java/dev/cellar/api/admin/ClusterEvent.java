package dev.cellar.api.admin;

import org.jspecify.annotations.Nullable;

/**
 * A caller's command, or a step of the orchestrator. Later events have higher numbers. A step has
 * only the first four fields.
 *
 * @param actor the token's name, {@code (credentials)} or {@code (anonymous)}
 * @param address the IP address that the request came from
 * @param node the node that took the request
 * @param target what it acted on, such as {@code datastores/trips/indexes/by-city}
 * @param outcome {@code done}, {@code failed} or {@code unknown}
 */
public record ClusterEvent(
    long number,
    String time,
    String kind,
    String detail,
    @Nullable String actor,
    @Nullable String address,
    @Nullable String node,
    @Nullable String target,
    @Nullable String outcome) {}
