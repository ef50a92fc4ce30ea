package dev.cellar.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.AutoComplete;

/** Writes the completion script for bash and zsh to the given file, at build time. */
public final class Completion {
  private Completion() {}

  public static void main(String[] args) throws IOException {
    Files.writeString(Path.of(args[0]), AutoComplete.bash("cellar", Main.everyCommand()));
  }
}
