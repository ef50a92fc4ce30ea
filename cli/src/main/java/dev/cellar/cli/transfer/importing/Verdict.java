package dev.cellar.cli.transfer.importing;

import org.jspecify.annotations.Nullable;

/** A record's outcome, with what to tell the user about it, if anything. */
record Verdict(long line, ImportOutcome outcome, @Nullable String message) {}
