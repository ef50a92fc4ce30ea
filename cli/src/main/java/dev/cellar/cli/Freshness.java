package dev.cellar.cli;

import dev.cellar.client.Consistency;
import picocli.CommandLine.Option;

/** The option that every read takes. */
final class Freshness {
  @Option(
      names = "--consistency",
      paramLabel = "LEVEL",
      defaultValue = "strong",
      description = "strong (default) sees every acknowledged write; stale needs only one replica.")
  Consistency consistency;
}
