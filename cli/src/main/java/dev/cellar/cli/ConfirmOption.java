package dev.cellar.cli;

import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The option of every command that asks before it destroys something. */
public final class ConfirmOption {
  @Option(
      names = {"-y", "--yes"},
      description = "Do not ask first.")
  boolean yes;

  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  /** Returns only if the option was given or the user answers yes. */
  public void ask(String question) {
    if (!yes) {
      Terminal.of(spec).confirm(question);
    }
  }
}
