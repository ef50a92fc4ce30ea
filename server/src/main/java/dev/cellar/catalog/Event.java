package dev.cellar.catalog;

/** Something that the orchestrator or an operator did to the cluster. */
public record Event(long number, long time, String kind, String detail) {}
