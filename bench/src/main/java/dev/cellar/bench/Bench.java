package dev.cellar.bench;

import dev.cellar.bench.consuming.Consumers;
import dev.cellar.bench.everyday.Everyday;
import dev.cellar.bench.http.DynamoCosts;
import dev.cellar.bench.http.PlainHttp;
import dev.cellar.bench.operations.Commands;
import dev.cellar.bench.operations.GrowingCosts;
import dev.cellar.bench.operations.Mirror;
import dev.cellar.bench.operations.Pauses;
import dev.cellar.bench.ycsb.Ycsb;
import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The entry point of {@code scripts/bench}. */
@Command(
    name = "scripts/bench",
    description = "Measures Cellar on servers that it starts on this machine.",
    scope = CommandLine.ScopeType.INHERIT,
    showDefaultValues = true,
    sortOptions = false,
    subcommands = {
      Everyday.class,
      Ycsb.class,
      PlainHttp.class,
      DynamoCosts.class,
      Commands.class,
      GrowingCosts.class,
      Pauses.class,
      Mirror.class,
      Consumers.class
    })
public final class Bench {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Prints this help.")
  boolean help;

  private Bench() {}

  public static void main(String[] args) {
    Locale.setDefault(Locale.ROOT);
    System.exit(
        new CommandLine(new Bench()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }
}
