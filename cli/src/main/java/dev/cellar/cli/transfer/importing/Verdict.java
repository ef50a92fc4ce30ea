package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import org.jspecify.annotations.Nullable;

/** A record's outcome, with what to tell the user about it, if anything. */
record Verdict(long line, ImportOutcome outcome, @Nullable String message) {
  static Verdict quiet(ParsedRecord entry, ImportOutcome outcome) {
    return new Verdict(entry.line(), outcome, null);
  }

  static Verdict about(ParsedRecord.Good cell, ImportOutcome outcome, String message) {
    return new Verdict(
        cell.line(), outcome, "the key " + CellOutput.quote(cell.row()) + " " + message);
  }
}
