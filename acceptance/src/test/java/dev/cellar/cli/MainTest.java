package dev.cellar.cli;

import static dev.cellar.testkit.CommandResult.cellar;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Ports;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the command line does with no cluster. */
class MainTest {
  private final ByteArrayOutputStream screen = new ByteArrayOutputStream();
  private final PrintStream out = new PrintStream(screen, true, UTF_8);
  private final Terminal terminal = new Terminal(InputStream.nullInputStream(), out, out, true);

  @Test
  void everyListedCommandHasHelp() {
    List<String> commands =
        cellar().ok().out().lines().filter(line -> line.matches("  [a-z]+  .*")).toList();
    assertThat(commands).hasSizeGreaterThanOrEqualTo(12);
    for (String line : commands) {
      String name = line.strip().split(" ", 2)[0];
      assertThat(cellar(name, "--help").ok().out()).startsWith("Usage: cellar " + name);
    }
    assertThat(cellar("help", "put").ok().out()).startsWith("Usage: cellar put");
    assertThat(cellar("--version").ok().out()).startsWith("cellar ");
  }

  @Test
  void eachVerbOfAQueueOrAGroupHasItsOwnHelp() {
    assertThat(cellar("queue", "send", "--help").ok().out())
        .startsWith("Usage: cellar queue send QUEUE")
        .contains("--key", "--url")
        .doesNotContain("--threads", "--partitions", "--yes", "consume");
    assertThat(cellar("help", "group", "rewind").ok().out())
        .startsWith("Usage: cellar group rewind DATASTORE GROUP")
        .contains("--from", "--yes")
        .doesNotContain("--column");
  }

  @Test
  void aLocalPathMayHoldColons() {
    assertThat(LocalPath.of("backup-20:21:09/x")).hasFileName("x");
    assertThat(LocalPath.of("./s3:/x")).hasFileName("x");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          putt                           | 2 | Did you mean put?
          put trips                      | 2 | Missing required parameters
          get d r c --as-of 2026-01-01   | 2 | is not a time with a zone
          put d r c {fare:1}             | 1 | the body is not JSON
          put d r c                      | 1 | the body is not JSON: it is empty
          put d r c 1 --ttl soon         | 1 | ttl must be a duration
          scan d --limit 0               | 1 | --limit must be at least 1
          import d no-such.csv --key id  | 1 | no-such.csv: no such file
          backup s3://key:secret@b/x     | 2 | takes only a bucket
          backup s3://bucket/a/../b      | 2 | a prefix cannot have
          backup x --every often         | 2 | --every must be a duration
          backup x --keep 0d             | 2 | --keep must be longer than 0
          backup me@host:/backups        | 2 | looks like a URL
          restore file:///backups        | 2 | looks like a URL
          import d s3://bucket/x.csv     | 1 | looks like a URL
          import d --table t --from jdbc:mysql://db.invalid/s | 1 | sslMode=verify-full
          import d --table t --from jdbc:mysql://127.0.0.1:1/s?requireSSL=true | 1 | requireSSL
          import d . --key id            | 1 | is a folder
          list                           | 1 | nothing accepts connections there
          put d r c 1                    | 1 | nothing accepts connections there
          """)
  void aMistakeGetsOneLine(String command, int exitCode, String cause) {
    CommandResult result = cellar((command + " --url " + Ports.address()).split(" "));
    assertThat(result.exitCode()).isEqualTo(exitCode);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).startsWith("cellar: ").contains(cause);
  }

  @Test
  void storedTextCannotSteerTheTerminal() {
    new TextTable(terminal, "ROW", "N").row("a\033[2J\n\u202E", 1).row("é$1", null).print();
    terminal.printJson("\"\u009B2J\"");
    assertThat(screen.toString(UTF_8).lines())
        .containsExactly(
            "ROW                 N",
            "a\\u001b[2J\\n\\u202e  1",
            "é$1                 -",
            "\"\\u009b2J\"");
  }

  @Test
  void outputThatCannotBeWrittenIsAFailure() {
    out.close();
    assertThatThrownBy(() -> terminal.printJson("1")).hasMessageContaining("cannot write");
  }
}
