package dev.cellar.cli;

import dev.cellar.client.OutcomeUnknownException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns what a command throws into one line and an exit code. */
final class Failures {
  /** Scripts must be able to tell this from a failure that wrote nothing. */
  static final int OUTCOME_UNKNOWN = 3;

  /** What a shell reports for a program that SIGPIPE has ended. */
  static final int BROKEN_PIPE = 141;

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
    if (e instanceof OutputException output && output.brokenPipe && !output.afterChange) {
      return BROKEN_PIPE;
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
    return mayHaveWritten(thrown) ? OUTCOME_UNKNOWN : ExitCode.SOFTWARE;
  }

  /** Looks through every cause, so that rewording a failure cannot make it a certain one. */
  private static boolean mayHaveWritten(Throwable thrown) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
        .anyMatch(e ->
            e instanceof OutcomeUnknownException
                || (e instanceof OutputException output && output.afterChange));
  }
}
