package dev.cellar.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ClassNamesTest {
  /** A name in a stack trace, a search or a sentence of the docs then means one thing. */
  @Test
  void noTwoShippedClassesShareAName() throws IOException {
    List<String> names = new ArrayList<>();
    for (String module : List.of("api", "client", "server", "cli")) {
      try (Stream<Path> files =
          Files.walk(Path.of(System.getProperty("cellar.root"), module, "src/main/java"))) {
        files
            .map(file -> file.getFileName().toString())
            .filter(name -> name.matches("\\w+\\.java"))
            .forEach(names::add);
      }
    }
    assertThat(names)
        .contains("ErrorCode.java", "CellarClient.java", "CellarNode.java", "Main.java")
        .doesNotHaveDuplicates();
  }
}
