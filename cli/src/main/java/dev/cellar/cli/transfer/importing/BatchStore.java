package dev.cellar.cli.transfer.importing;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import dev.cellar.client.ConflictException;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.client.PreconditionFailedException;
import dev.cellar.client.Result;
import dev.cellar.client.UniqueViolationException;
import dev.cellar.client.WriteOptions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Gatherers;

/**
 * Stores one batch. A cell is first offered as version 1, which only a cell with no past accepts.
 * So a second import adds nothing, and neither replaces nor revives anything.
 *
 * <p>A cell that must be unchanged since its export is read first. So is every cell of a leaderless
 * datastore, which has no explicit versions or conditions.
 */
record BatchStore(ImportTarget target, Overwriting overwriting) {
  private static final WriteOptions FIRST_VERSION = WriteOptions.NONE.version(1);
  private static final String ANOTHER_BODY = "exists with another body";
  private static final String GONE = "was deleted or has expired";
  private static final String LEFT = ", and is left so; --overwrite replaces it";
  private static final int HISTORIES_AT_ONCE = 8;

  /** What is known of a cell's earlier versions. */
  private enum Past {
    /** This very body was stored before. */
    SAME,
    OTHER,
    /** None is known of. */
    UNKNOWN
  }

  /** A cell to compare with what is stored. */
  private record Existing(ParsedRecord.Good cell, Past past) {}

  /** A cell that the import may not replace, unless it turns out to have no past. */
  private record Kept(ParsedRecord.Good cell, boolean live) {
    Verdict verdict(Past past) {
      return cell.verdict(
          past == Past.SAME ? ImportOutcome.NEWER : ImportOutcome.DIFFERS,
          (live ? ANOTHER_BODY : GONE) + LEFT);
    }
  }

  /** A write, and its outcome if it succeeds. */
  private record Replacement(ParsedRecord.Good cell, Operation put, ImportOutcome outcome) {}

  List<Verdict> store(List<ParsedRecord.Good> cells) {
    Instant now = Instant.now();
    List<Verdict> verdicts = new ArrayList<>();
    List<Existing> existing = new ArrayList<>();
    List<ParsedRecord.Good> offered = new ArrayList<>();
    for (ParsedRecord.Good cell : cells) {
      if (cell.expiredAt(now)) {
        verdicts.add(cell.verdict(ImportOutcome.EXPIRED));
      } else if (overwriting.lacksVersion(cell)) {
        verdicts.add(cell.verdict(ImportOutcome.BAD, "has no version, which --if-unchanged needs"));
      } else if (target.leaderless() || overwriting.guards(cell)) {
        existing.add(new Existing(cell, Past.UNKNOWN));
      } else {
        offered.add(cell);
      }
    }
    List<Result> results = write(offered.stream().map(c -> c.put(FIRST_VERSION, now)).toList());
    for (int i = 0; i < offered.size(); i++) {
      ParsedRecord.Good cell = offered.get(i);
      CellarException error = results.get(i).error().orElse(null);
      if (error instanceof InvalidRequestException || error instanceof UniqueViolationException) {
        verdicts.add(new Verdict(cell.line(), ImportOutcome.BAD, error.getMessage()));
      } else if (error instanceof ConflictException) {
        existing.add(new Existing(cell, Past.OTHER));
      } else if (target.hadBefore(results.get(i).written())) {
        existing.add(new Existing(cell, Past.SAME));
      } else {
        verdicts.add(cell.verdict(ImportOutcome.IMPORTED));
      }
    }
    compare(existing, verdicts);
    verdicts.sort(Comparator.comparingLong(Verdict::line));
    return verdicts;
  }

  private void compare(List<Existing> existing, List<Verdict> verdicts) {
    List<Result> stored =
        target.datastore().batch(existing.stream().map(e -> e.cell().get()).toList());
    Instant now = Instant.now();
    List<Replacement> replacements = new ArrayList<>();
    List<Kept> unexplained = new ArrayList<>();
    for (int i = 0; i < existing.size(); i++) {
      ParsedRecord.Good cell = existing.get(i).cell();
      Past past = existing.get(i).past();
      Optional<Cell> latest = latest(cell, stored.get(i));
      if (latest.isPresent() && sameValue(latest.get().body(), cell.body())) {
        verdicts.add(cell.verdict(ImportOutcome.UNCHANGED));
      } else if (overwriting.guards(cell) && !overwriting.unchanged(cell, latest)) {
        verdicts.add(cell.verdict(ImportOutcome.MOVED_ON, overwriting.explain(cell, latest)));
      } else if (overwriting.allowed()
          || (latest.isEmpty() && target.created() && past == Past.UNKNOWN)) {
        boolean fresh = latest.isEmpty() && past == Past.UNKNOWN;
        replacements.add(
            new Replacement(
                cell,
                cell.put(unlessWrittenSince(latest), now),
                fresh ? ImportOutcome.IMPORTED : ImportOutcome.OVERWRITTEN));
      } else if (past == Past.UNKNOWN) {
        unexplained.add(new Kept(cell, latest.isPresent()));
      } else {
        verdicts.add(new Kept(cell, latest.isPresent()).verdict(past));
      }
    }
    List<Past> pasts =
        unexplained.stream()
            .gather(Gatherers.mapConcurrent(HISTORIES_AT_ONCE, this::past))
            .toList();
    for (int i = 0; i < unexplained.size(); i++) {
      Kept kept = unexplained.get(i);
      if (pasts.get(i) == Past.UNKNOWN && !kept.live()) {
        replacements.add(
            new Replacement(
                kept.cell(),
                kept.cell().put(WriteOptions.NONE, Instant.now()),
                ImportOutcome.IMPORTED));
      } else {
        verdicts.add(kept.verdict(pasts.get(i)));
      }
    }
    List<Result> results = write(replacements.stream().map(Replacement::put).toList());
    for (int i = 0; i < replacements.size(); i++) {
      verdicts.add(verdict(replacements.get(i), results.get(i)));
    }
  }

  /** Only the history tells a deleted leaderless cell from one that was never written. */
  private Past past(Kept kept) {
    ParsedRecord.Good cell = kept.cell();
    Past past = Past.UNKNOWN;
    for (Cell old : target.datastore().history(cell.row(), cell.column())) {
      if (!old.deleted() && sameValue(old.body(), cell.body())) {
        return Past.SAME;
      }
      past = Past.OTHER;
    }
    return past;
  }

  private WriteOptions unlessWrittenSince(Optional<Cell> latest) {
    return target.leaderless()
        ? WriteOptions.NONE
        : latest
            .map(seen -> WriteOptions.NONE.ifMatch(seen.position()))
            .orElse(WriteOptions.NONE.ifAbsent());
  }

  /** Throws a write's unknown outcome, which an earlier write's plain failure must not hide. */
  private List<Result> write(List<Operation> puts) {
    List<Result> results = target.datastore().batch(puts);
    for (Result result : results) {
      if (result.error().orElse(null) instanceof OutcomeUnknownException unknown) {
        throw unknown;
      }
    }
    return results;
  }

  private Optional<Cell> latest(ParsedRecord.Good cell, Result got) {
    boolean replyWasFull = got.error().filter(e -> e.status() == 413).isPresent();
    return replyWasFull ? target.datastore().get(cell.row(), cell.column()) : got.cell();
  }

  private static Verdict verdict(Replacement replacement, Result result) {
    ParsedRecord.Good cell = replacement.cell();
    return switch (result.error().orElse(null)) {
      case null -> cell.verdict(replacement.outcome());
      case PreconditionFailedException _ ->
          cell.verdict(ImportOutcome.DIFFERS, "was written during the import, and is left so");
      case UniqueViolationException taken ->
          new Verdict(cell.line(), ImportOutcome.BAD, taken.getMessage());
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
