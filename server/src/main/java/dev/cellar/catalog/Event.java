package dev.cellar.catalog;

/** A step that the cluster took. Who asked for what is kept apart, in the package {@code audit}. */
public record Event(long number, long time, String kind, String detail) {}
