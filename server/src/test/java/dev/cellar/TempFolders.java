package dev.cellar;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Folders for tests that JUnit cannot give one, such as properties. They go with the build. */
public final class TempFolders {
  private TempFolders() {}

  public static Path create(String prefix) {
    try {
      return Files.createTempDirectory(Files.createDirectories(Path.of("target", "tmp")), prefix);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
