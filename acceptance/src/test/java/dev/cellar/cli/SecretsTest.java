package dev.cellar.cli;

import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.auth.ApiTokens;
import dev.cellar.cli.admin.ServeCommand;
import dev.cellar.testkit.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class SecretsTest {
  @TempDir Path home;

  @ParameterizedTest
  @ValueSource(strings = {"p w&#", "p w&#\n", "\uFEFFp w&#\r\n\r\n"})
  void aFileIsReadAsEditorsSaveIt(String text) throws IOException {
    assertThat(Secrets.read(Files.writeString(home.resolve("f"), text), "")).isEqualTo("p w&#");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "hunter2\nhunter3\n"})
  void anAmbiguousFileIsNamedAndNotQuoted(String text) throws IOException {
    Path file = Files.writeString(home.resolve("f"), text);
    assertThatThrownBy(() -> Secrets.read(file, ""))
        .hasMessageContaining(file.toString())
        .hasMessageNotContaining("hunter");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "serve --databse jdbc:mysql://h/s?user=u&password=hunter2",
        "serve jdbc:mysql://u:hunter2@h/s",
        "serve --password hunter2",
        "list --url https://u:hunter2@h"
      })
  void aMistypedCommandDoesNotRepeatAPassword(String line) {
    CommandResult result = cellar(line.split(" "));
    assertThat(result.exitCode()).isNotZero();
    assertThat(result.err()).isNotEmpty().doesNotContain("hunter2");
  }

  @Test
  void aMisplacedTokenIsNotRepeated() {
    String token = ApiTokens.newSecret();
    assertThat(cellar("list", "--token", token).err()).contains("--token").doesNotContain(token);
    assertThat(cellar("list", "--token-file", token).err())
        .contains("no such file")
        .doesNotContain(token);
  }

  @Test
  void helpShowsNoDatabaseUrl() {
    CommandLine serve = Main.everyCommand().getSubcommands().get("serve");
    serve.<ServeCommand>getCommand().arguments.database = "jdbc:mysql://h/s?password=hunter2";
    assertThat(serve.getUsageMessage()).contains("CELLAR_DATABASE").doesNotContain("hunter2");
  }
}
