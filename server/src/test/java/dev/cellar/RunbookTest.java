package dev.cellar;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The runbook and the source must name the same warnings. Any other entry is an alert's. */
class RunbookTest {
  private static final Path ROOT = Path.of(System.getProperty("cellar.root"));

  @Test
  void hasOneEntryForEachWarningAndNoOther() throws IOException {
    String runbook = Files.readString(ROOT.resolve("docs/runbook.md"));
    Set<String> codes = codesInSource();
    assertThat(codes).contains("no-leader", "clock-skew");
    List<String> entries = new ArrayList<>(found("(?m)^## (.*)", runbook));
    entries.removeAll(found("- alert: (.*)", Files.readString(ROOT.resolve("docs/alerts.yml"))));
    assertThat(entries).containsExactlyInAnyOrderElementsOf(codes);
    assertThat(found("]\\(#(.*?)\\)", runbook.substring(0, runbook.indexOf("\n## "))))
        .as("the table of urgencies")
        .containsExactlyInAnyOrderElementsOf(codes);
  }

  private static Set<String> codesInSource() throws IOException {
    List<String> arguments = new ArrayList<>();
    try (Stream<Path> files = Files.walk(ROOT.resolve("server/src/main/java"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String source = Files.readString(file);
        assertThat(source).doesNotContain("Warning::new");
        // This class makes its warnings through methods of its own, which pass on their "code".
        String makers = file.endsWith("Warnings.java") ? "|(?<!found\\.|void )\\badd" : "";
        List<String> here = found("(?:new Warning" + makers + ")\\(\\s*([^,]*),", source);
        here.stream()
            .filter(it -> makers.isEmpty() || !it.matches("code|\\w+\\.code\\(\\)"))
            .forEach(arguments::add);
      }
    }
    assertThat(arguments)
        .as("a warning's code is a literal, so that this test sees it")
        .allMatch(it -> it.matches("\"[a-z-]+\""));
    return new TreeSet<>(arguments.stream().map(it -> it.replace("\"", "")).toList());
  }

  private static List<String> found(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(it -> it.group(1)).toList();
  }
}
