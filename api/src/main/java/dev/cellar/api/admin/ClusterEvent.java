package dev.cellar.api.admin;

/** Something that the orchestrator or an operator did. Later events have higher numbers. */
public record ClusterEvent(long number, String time, String kind, String detail) {}
