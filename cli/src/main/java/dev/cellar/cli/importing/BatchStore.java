package dev.cellar.cli.importing;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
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
 */
record BatchStore(Datastore datastore, boolean overwrite) {
  private static final WriteOptions FIRST_VERSION = WriteOptions.NONE.version(1);

  /**
   * A cell that has a past.
   *
   * @param importedBefore whether its first version is this very body
   */
  private record Existing(Entry.Good cell, boolean importedBefore) {}

  List<Verdict> store(List<Entry.Good> cells) {
    List<Verdict> verdicts = new ArrayList<>();
    List<Existing> existing = new ArrayList<>();
    List<Result> results = datastore.batch(cells.stream().map(c -> c.put(FIRST_VERSION)).toList());
    for (int i = 0; i < cells.size(); i++) {
      Entry.Good cell = cells.get(i);
      CellarException error = results.get(i).error().orElse(null);
      if (error instanceof InvalidRequestException) {
        verdicts.add(new Verdict(cell.line(), Outcome.BAD, error.getMessage()));
      } else if (error instanceof ConflictException || results.get(i).written().repeated()) {
        existing.add(new Existing(cell, error == null));
      } else {
        verdicts.add(Verdict.quiet(cell, Outcome.IMPORTED));
      }
    }
    compare(existing, verdicts);
    verdicts.sort(Comparator.comparingLong(Verdict::line));
    return verdicts;
  }

  private void compare(List<Existing> existing, List<Verdict> verdicts) {
    List<Result> stored = datastore.batch(existing.stream().map(e -> e.cell().get()).toList());
    List<Entry.Good> replaced = new ArrayList<>();
    List<Operation> replacements = new ArrayList<>();
    for (int i = 0; i < existing.size(); i++) {
      Entry.Good cell = existing.get(i).cell();
      boolean replyWasFull = stored.get(i).error().filter(e -> e.status() == 413).isPresent();
      Optional<Cell> latest =
          replyWasFull ? datastore.get(cell.row(), cell.column()) : stored.get(i).cell();
      if (latest.isPresent() && sameValue(latest.get().body(), cell.body())) {
        verdicts.add(Verdict.quiet(cell, Outcome.UNCHANGED));
      } else if (overwrite) {
        replaced.add(cell);
        replacements.add(
            cell.put(
                latest
                    .map(seen -> WriteOptions.NONE.ifMatch(seen.position()))
                    .orElse(WriteOptions.NONE.ifAbsent())));
      } else {
        verdicts.add(
            Verdict.about(
                cell,
                existing.get(i).importedBefore() ? Outcome.NEWER : Outcome.DIFFERS,
                (latest.isPresent() ? "exists with another body" : "was deleted or has expired")
                    + ", and is left so; --overwrite replaces it"));
      }
    }
    List<Result> results = datastore.batch(replacements);
    for (int i = 0; i < replaced.size(); i++) {
      verdicts.add(ofReplacement(replaced.get(i), results.get(i)));
    }
  }

  private static Verdict ofReplacement(Entry.Good cell, Result result) {
    return switch (result.error().orElse(null)) {
      case null -> Verdict.quiet(cell, Outcome.OVERWRITTEN);
      case PreconditionFailedException _ ->
          Verdict.about(cell, Outcome.DIFFERS, "was written during the import, and is left so");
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
