package dev.cellar.cli;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** A command that talks to a cluster, with {@code --url} and {@code --json}. */
@Command(sortOptions = false, abbreviateSynopsis = true)
public abstract class ClientCommand implements Callable<Integer> {
  /** Marks a command that always changes something before it prints. */
  public interface Mutating {}

  @Mixin ClientOptions options;
  @Spec protected CommandSpec spec;

  /** Does the work and gives the exit code. What it throws is printed as one line. */
  protected abstract int run(CellarClient client, Terminal terminal) throws IOException;

  /** Adjusts the client. Most commands send too little to gain from fetching the map. */
  protected CellarClient.Builder configure(CellarClient.Builder client) {
    return client.directRouting(false);
  }

  /**
   * Whether it prints only after its change is made, so that lost output must not invite a rerun.
   */
  protected boolean printsAfterChange() {
    return this instanceof Mutating;
  }

  protected final boolean json() {
    return options.json;
  }

  /** A mistake in the command line, which ends the command with exit code 2. */
  protected final ParameterException usage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }

  /**
   * Prints a result as JSON with {@code --json}, else as a line for people. Returns exit code 0.
   */
  protected final int report(Object result, String forPeople) {
    if (json()) {
      Terminal.of(spec).printJson(Json.from(result).text());
    } else {
      Terminal.of(spec).print(forPeople);
    }
    return 0;
  }

  @Override
  public final Integer call() throws IOException {
    try (CellarClient client = configure(options.builder()).build()) {
      return run(client, Terminal.of(spec));
    } catch (OutputException e) {
      throw printsAfterChange() ? e.afterChange() : e;
    }
  }
}
