package dev.cellar.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.cli.Main;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;

/** What a {@code cellar} command did, run inside the test's JVM. */
public record CommandResult(int exitCode, String out, String err) {
  public static CommandResult cellar(String... arguments) {
    return cellarWithInput("", arguments);
  }

  public static CommandResult cellarWithInput(String input, String... arguments) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    int exitCode =
        Main.run(
            arguments,
            new ByteArrayInputStream(input.getBytes(UTF_8)),
            new PrintStream(out, true, UTF_8),
            new PrintStream(err, true, UTF_8));
    return new CommandResult(exitCode, out.toString(UTF_8), err.toString(UTF_8));
  }

  /** The lines of an export, sorted, and without the marks that tell one export from another. */
  public List<String> exportedCells() {
    return out.lines()
        .map(line -> line.substring(0, line.lastIndexOf(",\"export\":{")) + "}")
        .sorted()
        .toList();
  }

  /** Asserts that it succeeded. */
  public CommandResult ok() {
    assertThat(exitCode).as(err).isZero();
    return this;
  }
}
