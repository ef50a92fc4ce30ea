package dev.cellar.cli.importing;

import dev.cellar.cli.Cells;
import org.jspecify.annotations.Nullable;

/** A record's outcome, with what to tell the user about it, if anything. */
record Verdict(long line, Outcome outcome, @Nullable String message) {
  static Verdict quiet(Entry entry, Outcome outcome) {
    return new Verdict(entry.line(), outcome, null);
  }

  static Verdict about(Entry.Good cell, Outcome outcome, String message) {
    return new Verdict(cell.line(), outcome, "the key " + Cells.quote(cell.row()) + " " + message);
  }
}
