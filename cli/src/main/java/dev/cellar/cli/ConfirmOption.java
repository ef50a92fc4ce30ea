package dev.cellar.cli;

import picocli.CommandLine.Option;

/** The option of every command that asks before it destroys something. */
public final class ConfirmOption {
  @Option(
      names = {"-y", "--yes"},
      description = "Do not ask first.")
  public boolean yes;
}
