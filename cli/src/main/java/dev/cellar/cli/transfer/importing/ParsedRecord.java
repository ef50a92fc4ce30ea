package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.WriteOptions;
import java.util.List;
import java.util.stream.Collectors;

/** What one record of a file turned out to be. */
sealed interface ParsedRecord {
  /** The line that the record starts on. */
  long line();

  /** A cell that Cellar can store. */
  record Good(long line, String row, String column, Json body) implements ParsedRecord {
    Operation put(WriteOptions options) {
      return Operation.put(row, column, body, options);
    }

    Operation get() {
      return Operation.get(row, column);
    }

    /** An outcome that the user need not be told. */
    Verdict verdict(ImportOutcome outcome) {
      return new Verdict(line, outcome, null);
    }

    Verdict verdict(ImportOutcome outcome, String message) {
      return new Verdict(line, outcome, "the key " + CellOutput.quote(row) + " " + message);
    }
  }

  /** A record that is left out. */
  record Bad(long line, String reason) implements ParsedRecord {}

  static ParsedRecord of(long line, String row, String column, String body) {
    try {
      Operation checked = Operation.get(row, column);
      return new Good(line, checked.row(), checked.column(), Json.parse(body));
    } catch (InvalidRequestException e) {
      return new Bad(line, String.valueOf(e.getMessage()));
    }
  }

  /** Joins key fields so that different lists of one length never give the same row key. */
  static String rowKey(List<String> parts) {
    return parts.size() == 1
        ? parts.getFirst()
        : parts.stream()
            .map(part -> part.replace("\\", "\\\\").replace("|", "\\|"))
            .collect(Collectors.joining("|"));
  }
}
