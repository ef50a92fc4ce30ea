package dev.cellar.cli;

import dev.cellar.client.OutcomeUnknownException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.concurrent.CompletionException;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns what a command throws into one line and an exit code. */
final class Failures {
  /** Scripts must be able to tell this from a failure that wrote nothing. */
  static final int OUTCOME_UNKNOWN = 3;

  private Failures() {}

  static int ofUsage(ParameterException e, Terminal terminal) {
    List<String> guesses =
        e instanceof UnmatchedArgumentException unmatched ? unmatched.getSuggestions() : List.of();
    terminal.error(
        "%s%s (see '%s --help')"
            .formatted(
                e.getMessage(),
                guesses.isEmpty() ? "" : ". Did you mean " + guesses.getFirst() + "?",
                e.getCommandLine().getCommandSpec().qualifiedName()));
    return ExitCode.USAGE;
  }

  static int ofCommand(Exception thrown, Terminal terminal) {
    Throwable e = thrown;
    while ((e instanceof CompletionException || e instanceof UncheckedIOException)
        && e.getCause() != null) {
      e = e.getCause();
    }
    terminal.error(
        switch (e) {
          case NoSuchFileException missing -> missing.getFile() + ": no such file";
          case AccessDeniedException denied -> denied.getFile() + ": permission denied";
          default -> e.getMessage() == null ? e.toString() : e.getMessage();
        });
    if (System.getenv("CELLAR_DEBUG") != null) {
      thrown.printStackTrace(terminal.err());
    }
    return e instanceof OutcomeUnknownException ? OUTCOME_UNKNOWN : ExitCode.SOFTWARE;
  }
}
