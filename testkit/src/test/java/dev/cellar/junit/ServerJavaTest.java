package dev.cellar.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServerJavaTest {
  @TempDir Path folder;

  @Test
  void takesTheNamedJavaThenItsOwnThenAnInstalledOne() throws IOException {
    Path old = install("a", "17.0.2");
    Path installed = install("b/Contents/Home", "25.0.1");
    Path other = install("c", "25");
    List<Path> folders = List.of(folder.resolve("absent"), folder);

    assertThat(ServerJava.find(Map.of("CELLAR_JAVA_HOME", "" + other), installed, folders))
        .startsWith(other);
    assertThat(ServerJava.find(Map.of(), other, folders)).startsWith(other);
    assertThat(ServerJava.find(Map.of("JAVA_HOME_25_X64", "" + other), old, folders))
        .startsWith(other);
    assertThat(ServerJava.find(Map.of("JAVA_HOME", "" + old), old, folders)).startsWith(installed);
  }

  @Test
  void saysWhatIsMissing() throws IOException {
    Path old = install("a", "1.8.0_402");
    assertThatThrownBy(() -> ServerJava.find(Map.of(), old, List.of(folder)))
        .hasMessageContainingAll("needs Java 25", "CELLAR_JAVA_HOME");
    Path own = install("b", "25");
    assertThatThrownBy(() -> ServerJava.find(Map.of("CELLAR_JAVA_HOME", "" + old), own, List.of()))
        .hasMessageContainingAll(old.toString(), "no Java 25");
  }

  private Path install(String name, String version) throws IOException {
    Path home = folder.resolve(name);
    Path program = Files.createFile(Files.createDirectories(home.resolve("bin")).resolve("java"));
    assertThat(program.toFile().setExecutable(true)).isTrue();
    Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + "\"\n");
    return home;
  }
}
