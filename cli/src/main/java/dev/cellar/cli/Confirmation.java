package dev.cellar.cli;

import picocli.CommandLine.Option;

/** The option of every command that asks before it destroys something. */
final class Confirmation {
  @Option(
      names = {"-y", "--yes"},
      description = "Do not ask first.")
  boolean yes;
}
