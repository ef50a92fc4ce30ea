package dev.cellar.testkit;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Where tests keep and find their files. */
public final class Folders {
  private static final Path SCRATCH = createScratch();

  // Held so that the pipe it waits on stays open.
  @SuppressWarnings("unused")
  private static final Process CLEANER =
      ChildProcess.whenJvmEnds("sleep 1; rm -rf \"$1\"", SCRATCH.toString());

  private Folders() {}

  /** The top of the checkout. */
  public static Path project() {
    return Path.of(System.getProperty("cellar.root", "..")).toAbsolutePath().normalize();
  }

  /** A file of other people's data, kept beside the checkout. Skips the test where it is absent. */
  public static Path sharedData(String name) {
    Path path = project().resolveSibling("shared").resolve("data").resolve(name);
    assumeTrue(Files.exists(path), path + " is absent: outside data is not part of the project");
    return path;
  }

  /** A new empty folder that is gone soon after this JVM is. */
  public static Path temporary(String prefix) {
    try {
      return Files.createTempDirectory(SCRATCH, prefix);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Copies a folder to a path that does not exist yet. */
  public static void copy(Path from, Path to) {
    try (Stream<Path> paths = Files.walk(from)) {
      for (Path path : paths.toList()) {
        Files.copy(path, to.resolve(from.relativize(path)));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Deletes a file, or a folder with all in it, if it exists. */
  public static void delete(Path root) {
    if (!Files.exists(root)) {
      return;
    }
    try (Stream<Path> paths = Files.walk(root)) {
      for (Path path : paths.toList().reversed()) {
        Files.delete(path);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Path createScratch() {
    try {
      return Files.createTempDirectory("cellar-test");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
