package dev.cellar.cli;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads passwords and tokens, and keeps them out of messages. */
public final class Secrets {
  private Secrets() {}

  /** The one line of the file if there is a file, else the variable, else null. */
  public static @Nullable String read(@Nullable Path file, String variable) {
    if (file == null) {
      return variable(variable);
    }
    try {
      var lines = Files.readString(file).replace("\uFEFF", "").lines();
      String[] filled = lines.filter(line -> !line.isBlank()).toArray(String[]::new);
      if (filled.length != 1) {
        throw new CommandException(file + " must hold the secret alone, on one line");
      }
      return filled[0];
    } catch (CharacterCodingException e) {
      throw new CommandException(file + " is not UTF-8 text");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** An empty variable counts as unset. */
  public static @Nullable String variable(String name) {
    String value = System.getenv(name);
    return value == null || value.isEmpty() ? null : value;
  }

  static @Nullable Path pathIn(String variable) {
    String value = variable(variable);
    return value == null ? null : Path.of(value);
  }

  /** For messages that repeat what was typed, as the one about a mistyped option does. */
  static String hide(String message) {
    return message
        .replaceAll("(?i)(password[0-9]?=|password', ')[^&\\s]*[^&\\s',]", "$1***")
        .replaceAll("(://[^/:@\\s]*:)[^\\s]*@", "$1***@")
        .replaceAll("cellar_[0-9a-f]{16,}", "cellar_***");
  }
}
