package dev.cellar.catalog;

import dev.cellar.util.Bytes;

/** A partition being cut in two at a token, which goes to the upper child. */
public record Split(long datastore, long partition, Bytes at, long lower, long upper) {}
