package dev.cellar.shard.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A new kind of effect fails to compile only while no code has a catch-all for effects. */
class EffectSwitchesTest {
  /** A switch ends at the brace that is indented like its first line. */
  private static final Pattern SWITCH =
      Pattern.compile("(?ms)^( *)[^\\n]*switch \\([^\\n]*\\{\\n(?=\\1  case Effect\\.)(.*?)^\\1}");

  @Test
  void nothingInspectsAnEffectWithoutNamingEveryKind() throws IOException {
    List<String> switches = new ArrayList<>();
    Path sources = Path.of(System.getProperty("cellar.root"), "server/src/main/java");
    try (Stream<Path> files = Files.walk(sources)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String source = Files.readString(file);
        assertThat(source.contains("instanceof Effect.")).as("instanceof in " + file).isFalse();
        if (source.contains("case Effect.")) {
          for (Matcher found = SWITCH.matcher(source); found.find(); ) {
            switches.add(found.group());
          }
        }
      }
    }
    assertThat(switches).hasSizeGreaterThan(5);
    for (Class<?> kind : Effect.class.getPermittedSubclasses()) {
      assertThat(switches)
          .allSatisfy(text ->
              assertThat(text)
                  .containsPattern("Effect\\." + kind.getSimpleName() + "\\b")
                  .doesNotContain("default ->"));
    }
  }
}
