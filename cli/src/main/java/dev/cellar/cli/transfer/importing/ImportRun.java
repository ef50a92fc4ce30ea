package dev.cellar.cli.transfer.importing;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.CommandException;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.transfer.ExportMark;
import dev.cellar.cli.transfer.ProgressDisplay;
import dev.cellar.client.Cell;
import dev.cellar.client.CellarException;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One import: it surveys the source, and then reads it again and counts what becomes of it. */
final class ImportRun {
  private final Terminal terminal;
  private final String name;
  private final Records records;
  private final ImportCounts counts = new ImportCounts();
  private final long total;

  /** Surveys the source, which the user calls {@code name}. */
  ImportRun(Terminal terminal, String name, Records records) throws IOException {
    this.terminal = terminal;
    this.name = name;
    this.records = records;
    Records.Survey survey;
    try (ProgressDisplay progress =
        new ProgressDisplay(terminal, "Checking", ProgressDisplay.UNKNOWN_TOTAL, true)) {
      survey = records.survey(progress::step);
    }
    survey.remarks().forEach(this::remark);
    total = survey.count();
  }

  /** Prints the cells. */
  ImportCounts show() throws IOException {
    try (SeenKeys seen = seenKeys();
        ProgressDisplay progress = new ProgressDisplay(terminal, "Importing", total, false)) {
      Consumer<Verdict> report = reporter(progress);
      CellOutput.Lines lines = new CellOutput.Lines(terminal);
      read(records, seen, report, cell -> show(cell, lines, report));
      lines.flush();
    }
    return counts;
  }

  ImportCounts store(BatchStore store) throws IOException {
    records.agreeWith(store.target().types()).forEach(this::remark);
    try (SeenKeys seen = seenKeys();
        ProgressDisplay progress = new ProgressDisplay(terminal, "Importing", total, true)) {
      Consumer<Verdict> report = reporter(progress);
      Uploader uploader = new Uploader(store, report);
      read(records, seen, report, uploader::add);
      uploader.finish();
    } catch (CompletionException e) {
      throw e.getCause() instanceof CellarException cause ? interrupted(cause, counts) : e;
    }
    return counts;
  }

  private void remark(String remark) {
    terminal.note(name + ": " + remark);
  }

  private @Nullable SeenKeys seenKeys() throws IOException {
    return records.keysAreUnique() ? null : new SeenKeys(total);
  }

  private Consumer<Verdict> reporter(ProgressDisplay progress) {
    return verdict -> {
      counts.add(verdict.outcome());
      progress.step();
      records.settled(verdict);
      if (verdict.message() != null) {
        progress.note(
            name + ": " + records.unit() + " " + verdict.line() + ": " + verdict.message());
      }
    };
  }

  /** Reports the entries that are bad or repeat a key, and passes the others on. */
  private static void read(
      Records records,
      @Nullable SeenKeys seen,
      Consumer<Verdict> report,
      Consumer<ParsedRecord.Good> fresh)
      throws IOException {
    records.read(entry -> {
      switch (entry) {
        case ParsedRecord.Bad bad ->
            report.accept(new Verdict(bad.line(), bad.outcome(), bad.reason()));
        case ParsedRecord.Good cell ->
            Optional.ofNullable(seen)
                .flatMap(keys -> keys.add(cell))
                .ifPresentOrElse(
                    earlier -> report.accept(repeat(cell, records.unit(), earlier)),
                    () -> fresh.accept(cell));
      }
    });
  }

  private static Verdict repeat(ParsedRecord.Good cell, String unit, SeenKeys.Earlier earlier) {
    String repeats = "repeats that of " + unit + " " + earlier.line();
    return earlier.sameBody()
        ? cell.verdict(ImportOutcome.DUPLICATE, repeats + ", with the same body")
        : cell.verdict(
            ImportOutcome.REPEATED_KEY, repeats + " with another body; the first counts");
  }

  private static void show(
      ParsedRecord.Good cell, CellOutput.Lines lines, Consumer<Verdict> report) {
    lines.add(
        ExportMark.unmarked(
            new Cell(
                cell.row(), cell.column(), 1, 0, cell.body(), false, cell.origin().expires())));
    report.accept(cell.verdict(ImportOutcome.IMPORTED));
  }

  private static CommandException interrupted(CellarException cause, ImportCounts counts) {
    return new CommandException(
        "%s. The import stopped after %s, and may have stored more. Run it again to store the rest."
            .formatted(cause.getMessage(), counts.words(false)),
        cause);
  }
}
