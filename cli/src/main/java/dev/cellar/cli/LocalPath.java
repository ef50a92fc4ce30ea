package dev.cellar.cli;

import java.nio.file.Path;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** Reads an argument that names a file or a folder. */
public final class LocalPath {
  /** Such as {@code s3://bucket/x}, {@code file:/x} or {@code user@host:/x}. */
  private static final Pattern REMOTE = Pattern.compile("[^/]+:/");

  private LocalPath() {}

  /** Refuses a URL, which the system would take for a folder whose name ends in a colon. */
  public static Path of(String text) {
    if (REMOTE.matcher(text).lookingAt()) {
      throw new TypeConversionException(
          "'%s' looks like a URL, and only a path on this machine will do; put ./ before it if it is one"
              .formatted(text));
    }
    return Path.of(text);
  }
}
