package dev.cellar.cli.transfer.importing;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.client.PreconditionFailedException;
import dev.cellar.client.Result;
import dev.cellar.client.WriteOptions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Stores one batch. Every cell is first offered as version 1, which only a cell with no past
 * accepts. So a second import adds nothing, and neither replaces nor revives anything.
 *
 * <p>A leaderless datastore has no explicit versions or conditions, so there each cell is read
 * first.
 */
record BatchStore(Datastore datastore, boolean overwrite, boolean leaderless) {
  private static final WriteOptions FIRST_VERSION = WriteOptions.NONE.version(1);
  private static final String ANOTHER_BODY = "exists with another body";
  private static final String LEFT = ", and is left so; --overwrite replaces it";

  /**
   * A cell that has a past.
   *
   * @param importedBefore whether its first version is this very body
   */
  private record Existing(ParsedRecord.Good cell, boolean importedBefore) {}

  List<Verdict> store(List<ParsedRecord.Good> cells) {
    if (leaderless) {
      return storeAfterReading(cells);
    }
    List<Verdict> verdicts = new ArrayList<>();
    List<Existing> existing = new ArrayList<>();
    List<Result> results = write(cells.stream().map(c -> c.put(FIRST_VERSION)).toList());
    for (int i = 0; i < cells.size(); i++) {
      ParsedRecord.Good cell = cells.get(i);
      CellarException error = results.get(i).error().orElse(null);
      if (error instanceof InvalidRequestException) {
        verdicts.add(new Verdict(cell.line(), ImportOutcome.BAD, error.getMessage()));
      } else if (error instanceof ConflictException || results.get(i).written().repeated()) {
        existing.add(new Existing(cell, error == null));
      } else {
        verdicts.add(cell.verdict(ImportOutcome.IMPORTED));
      }
    }
    compare(existing, verdicts);
    verdicts.sort(Comparator.comparingLong(Verdict::line));
    return verdicts;
  }

  private void compare(List<Existing> existing, List<Verdict> verdicts) {
    List<Result> stored = datastore.batch(existing.stream().map(e -> e.cell().get()).toList());
    List<ParsedRecord.Good> replaced = new ArrayList<>();
    List<Operation> replacements = new ArrayList<>();
    for (int i = 0; i < existing.size(); i++) {
      ParsedRecord.Good cell = existing.get(i).cell();
      Optional<Cell> latest = latest(cell, stored.get(i));
      if (latest.isPresent() && sameValue(latest.get().body(), cell.body())) {
        verdicts.add(cell.verdict(ImportOutcome.UNCHANGED));
      } else if (overwrite) {
        replaced.add(cell);
        replacements.add(
            cell.put(
                latest
                    .map(seen -> WriteOptions.NONE.ifMatch(seen.position()))
                    .orElse(WriteOptions.NONE.ifAbsent())));
      } else {
        verdicts.add(
            cell.verdict(
                existing.get(i).importedBefore() ? ImportOutcome.NEWER : ImportOutcome.DIFFERS,
                (latest.isPresent() ? ANOTHER_BODY : "was deleted or has expired") + LEFT));
      }
    }
    List<Result> results = write(replacements);
    for (int i = 0; i < replaced.size(); i++) {
      verdicts.add(ofReplacement(replaced.get(i), results.get(i)));
    }
  }

  private List<Verdict> storeAfterReading(List<ParsedRecord.Good> cells) {
    List<Result> stored = datastore.batch(cells.stream().map(ParsedRecord.Good::get).toList());
    List<Verdict> verdicts = new ArrayList<>();
    List<Operation> puts = new ArrayList<>();
    for (int i = 0; i < cells.size(); i++) {
      ParsedRecord.Good cell = cells.get(i);
      Optional<Cell> latest = latest(cell, stored.get(i));
      if (latest.isPresent() && sameValue(latest.get().body(), cell.body())) {
        verdicts.add(cell.verdict(ImportOutcome.UNCHANGED));
      } else if (latest.isEmpty() || overwrite) {
        puts.add(cell.put(WriteOptions.NONE));
        verdicts.add(
            cell.verdict(latest.isEmpty() ? ImportOutcome.IMPORTED : ImportOutcome.OVERWRITTEN));
      } else {
        boolean importedBefore =
            datastore.history(cell.row(), cell.column()).stream()
                .anyMatch(old -> !old.deleted() && sameValue(old.body(), cell.body()));
        verdicts.add(
            cell.verdict(
                importedBefore ? ImportOutcome.NEWER : ImportOutcome.DIFFERS, ANOTHER_BODY + LEFT));
      }
    }
    write(puts).forEach(Result::written); // Throws the first failure.
    return verdicts;
  }

  /** Throws a write's unknown outcome, which an earlier write's plain failure must not hide. */
  private List<Result> write(List<Operation> puts) {
    List<Result> results = datastore.batch(puts);
    for (Result result : results) {
      if (result.error().orElse(null) instanceof OutcomeUnknownException unknown) {
        throw unknown;
      }
    }
    return results;
  }

  private Optional<Cell> latest(ParsedRecord.Good cell, Result got) {
    boolean replyWasFull = got.error().filter(e -> e.status() == 413).isPresent();
    return replyWasFull ? datastore.get(cell.row(), cell.column()) : got.cell();
  }

  private static Verdict ofReplacement(ParsedRecord.Good cell, Result result) {
    return switch (result.error().orElse(null)) {
      case null -> cell.verdict(ImportOutcome.OVERWRITTEN);
      case PreconditionFailedException _ ->
          cell.verdict(ImportOutcome.DIFFERS, "was written during the import, and is left so");
      case CellarException error -> throw error;
    };
  }

  /** Whether two bodies differ at most in spacing, escapes and the order of their fields. */
  static boolean sameValue(Json a, Json b) {
    if (a.equals(b)) {
      return true;
    }
    Comparator<JsonNode> byDigits = (x, y) -> x.equals(y) && x.asText().equals(y.asText()) ? 0 : 1;
    try {
      return a.tree().equals(byDigits, b.tree());
    } catch (IllegalArgumentException _) {
      return false; // An exponent is beyond BigDecimal, so the bytes alone must decide.
    }
  }
}
