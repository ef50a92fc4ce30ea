package dev.cellar.api.admin;

/** The ids of a partition that was split, and of its two halves. */
public record SplitResult(long partition, long lower, long upper) {}
