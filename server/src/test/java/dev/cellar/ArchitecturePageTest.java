package dev.cellar;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The files and methods that {@code architecture.md} sends its reader to must exist. */
class ArchitecturePageTest {
  private static final Path ROOT = Path.of(System.getProperty("cellar.root"));
  private static final Path PAGE = ROOT.resolve("docs/architecture.md");
  private static final int MAX_FILES_OF_A_PUT = 25;

  /** A table's row: its number, a class, the link to its file, and the rest. */
  private static final Pattern STEP =
      Pattern.compile("(?m)^\\| (\\d+) \\| \\[`(\\w+)`]\\(([^)]+)\\) \\|(.*)");

  private static final Pattern METHOD = Pattern.compile("`([a-z]\\w*)`");
  private static final Pattern QUALIFIED_METHOD = Pattern.compile("`([A-Z]\\w+)\\.([a-z]\\w*)`");

  @Test
  void aPutLeadsFromHttpToSqlThroughFewFiles() throws IOException {
    List<MatchResult> steps = steps("One put");
    assertThat(steps)
        .hasSizeBetween(2, MAX_FILES_OF_A_PUT)
        .map(step -> Integer.parseInt(step.group(1)))
        .isEqualTo(IntStream.rangeClosed(1, steps.size()).boxed().toList());
    assertThat(steps.getFirst().group(3)).contains("/http/");
    assertThat(steps.getLast().group(3)).contains("/sql/");
  }

  @ParameterizedTest
  @ValueSource(strings = {"One put", "One get"})
  void eachStepNamesMethodsOfItsFile(String heading) throws IOException {
    List<MatchResult> steps = steps(heading);
    assertThat(steps).isNotEmpty();
    for (MatchResult step : steps) {
      Path file = PAGE.resolveSibling(step.group(3));
      assertThat(file).exists().hasFileName(step.group(2) + ".java");
      for (MatchResult method : METHOD.matcher(step.group(4)).results().toList()) {
        assertDeclares(file, method.group(1));
      }
    }
  }

  /** Names of other projects' classes, such as Ratis's, are not checked. */
  @Test
  void methodsNamedWithTheirClassExist() throws IOException {
    List<MatchResult> named = QUALIFIED_METHOD.matcher(Files.readString(PAGE)).results().toList();
    try (Stream<Path> sources = Files.walk(ROOT.resolve("server/src/main/java/dev/cellar"))) {
      for (Path file : sources.toList()) {
        for (MatchResult name : named) {
          if (file.endsWith(name.group(1) + ".java")) {
            assertDeclares(file, name.group(2));
          }
        }
      }
    }
  }

  private static List<MatchResult> steps(String heading) throws IOException {
    String section =
        Stream.of(Files.readString(PAGE).split("\n## ", -1))
            .filter(it -> it.startsWith(heading))
            .findAny()
            .orElseThrow();
    return STEP.matcher(section).results().toList();
  }

  /** A declaration has a type before the name, and a call has none. */
  private static void assertDeclares(Path file, String method) throws IOException {
    Pattern declaration =
        Pattern.compile("(\\b([A-Z]\\w*|void|boolean|int|long)|[\\w?>]>|]) " + method + "\\(");
    assertThat(declaration.matcher(Files.readString(file)).find())
        .as("%s declares %s", file.getFileName(), method)
        .isTrue();
  }
}
