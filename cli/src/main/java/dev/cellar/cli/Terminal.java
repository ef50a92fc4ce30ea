package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.client.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.input.BOMInputStream;
import picocli.CommandLine.Model.CommandSpec;

/**
 * A command's three streams. Data goes to {@code out}; progress, questions and errors to {@code
 * err}.
 *
 * @param interactive whether a person is at both input and output
 */
public record Terminal(InputStream in, PrintStream out, PrintStream err, boolean interactive) {
  /** What JSON allows raw inside a string, yet can steer a terminal or reorder a line. */
  private static final String UNSAFE_IN_JSON = "\\x7F-\\x9F\\u2028-\\u202E\\u2066-\\u2069";

  private static final Pattern UNSAFE_JSON = Pattern.compile("[" + UNSAFE_IN_JSON + "]");
  private static final Pattern UNSAFE_TEXT = Pattern.compile("[\\x00-\\x1F" + UNSAFE_IN_JSON + "]");

  /** The terminal of the running command, given its {@code @Spec} field. */
  public static Terminal of(CommandSpec spec) {
    return ((Main) spec.root().userObject()).terminal;
  }

  /** Writes control characters as escapes, so that stored text stays text. */
  public static String escape(String text) {
    return escape(UNSAFE_TEXT, text);
  }

  /** Prints one line for people. */
  public void print(String line) {
    write(escape(line) + "\n");
  }

  /** Prints JSON and ends the line. At a terminal, unsafe characters become JSON escapes. */
  public void printJson(String json) {
    String text = interactive ? escape(UNSAFE_JSON, json) : json;
    write(text.endsWith("\n") ? text : text + "\n");
  }

  /** A table with these headings, which {@link TextTable#print} completes. */
  public TextTable table(String... headings) {
    return new TextTable(this, headings);
  }

  /** Prints progress or a remark, apart from the data. */
  public void note(String line) {
    err.println(escape(line));
  }

  public void error(String message) {
    note("cellar: " + Secrets.hide(message));
  }

  /** The JSON in an argument or, for {@code -}, on standard input. */
  public Json readJson(String argument) throws IOException {
    if (!argument.equals("-")) {
      return Json.parse(argument);
    }
    if (interactive) {
      note("Type the JSON, then Ctrl-D.");
    }
    return readJson(in);
  }

  public static Json readJson(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new CommandException(file + " is a folder");
    }
    try (InputStream content = Files.newInputStream(file)) {
      return readJson(content);
    }
  }

  private static Json readJson(InputStream in) throws IOException {
    return Json.parse(
        BOMInputStream.builder().setInputStream(in).get().readNBytes(Json.MAX_BYTES + 1));
  }

  /** Returns only if the user answers yes. */
  void confirm(String question) {
    err.print(escape(question) + " [y/N] ");
    err.flush();
    String answer;
    try {
      answer = new BufferedReader(new InputStreamReader(in, UTF_8)).readLine();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (answer == null || !interactive) {
      err.println();
    }
    if (answer == null || !answer.strip().toLowerCase(Locale.ROOT).matches("y|yes")) {
      throw new CommandException("not confirmed, so nothing was changed; --yes skips the question");
    }
  }

  /** A print stream hides a full disk or a closed pipe, and cut-off data must not pass as whole. */
  private void write(String text) {
    out.writeBytes(text.getBytes(UTF_8));
    StandardOutput.check(out);
  }

  private static String escape(Pattern unsafe, String text) {
    return unsafe
        .matcher(text)
        .replaceAll(match ->
            Matcher.quoteReplacement(
                switch (match.group()) {
                  case "\n" -> "\\n";
                  case "\r" -> "\\r";
                  case "\t" -> "\\t";
                  default -> "\\u%04x".formatted((int) match.group().charAt(0));
                }));
  }
}
