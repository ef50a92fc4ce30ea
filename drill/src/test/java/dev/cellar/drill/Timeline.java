package dev.cellar.drill;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;

/** What was done to the cluster and what it said of itself, with times that match the logs'. */
final class Timeline {
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("HH:mm:ss.SSS");

  private final Path file;

  Timeline(Path file) {
    this.file = file;
  }

  /** Goes to the terminal too. */
  void note(String text) {
    System.out.println(detail(text));
  }

  synchronized String detail(String text) {
    String line = TIME.format(LocalTime.now(ZoneId.systemDefault())) + " " + text;
    try {
      Files.writeString(file, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return line;
  }
}
