package dev.cellar.cli;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** A command that talks to a cluster, with {@code --url} and {@code --json}. */
@Command(sortOptions = false, abbreviateSynopsis = true)
public abstract class ClientCommand implements Callable<Integer> {
  /** Marks a command that always changes something before it prints. */
  public interface Mutating {}

  @Option(
      names = "--url",
      paramLabel = "URL",
      order = 900,
      defaultValue = "${env:CELLAR_URL:-127.0.0.1:7070}",
      description =
          "Any node, or several with commas between. Default: CELLAR_URL, else 127.0.0.1:7070."
              + " HOST:PORT means https when a token or an authority is given.")
  String url;

  @Option(names = "--json", order = 901, description = "Print JSON, for scripts.")
  boolean json;

  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      order = 902,
      description =
          "Holds the API token. Default: CELLAR_TOKEN_FILE, else the token in CELLAR_TOKEN.")
  @Nullable Path tokenFile = Secrets.pathIn("CELLAR_TOKEN_FILE");

  @Option(
      names = "--ca",
      paramLabel = "FILE",
      order = 903,
      description = "The cluster's ca.pem. Default: CELLAR_CA.")
  @Nullable Path authority = Secrets.pathIn("CELLAR_CA");

  @Option(
      names = "--credentials",
      paramLabel = "DIR",
      order = 904,
      description = "Act as an admin by the cluster's credentials, with no token and no --ca.")
  @Nullable Path credentials;

  @Spec protected CommandSpec spec;

  // Both are set before run() is called, and the client is closed when it returns.
  @SuppressWarnings("NullAway.Init")
  protected CellarClient client;

  @SuppressWarnings("NullAway.Init")
  protected Terminal terminal;

  /** Does the work and gives the exit code. What it throws is printed as one line. */
  protected abstract int run() throws IOException;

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
    return json;
  }

  /** A mistake in the command line, which ends the command with exit code 2. */
  protected final ParameterException usage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }

  /**
   * Prints a result as JSON with {@code --json}, else as a line for people. Returns exit code 0.
   */
  protected final int report(Object result, String forPeople) {
    if (json) {
      terminal.printJson(Json.from(result).text());
    } else {
      terminal.print(forPeople);
    }
    return 0;
  }

  @Override
  public final Integer call() throws IOException {
    terminal = Terminal.of(spec);
    try (CellarClient opened = configure(builder()).build()) {
      client = opened;
      return run();
    } catch (OutputException e) {
      throw printsAfterChange() ? e.afterChange() : e;
    }
  }

  private CellarClient.Builder builder() {
    CellarClient.Builder builder = CellarClient.builder(url.split(","));
    if (credentials != null) {
      return builder.sslContext(new ClusterCredentials(credentials).memberContext());
    }
    String token = Secrets.read(tokenFile, "CELLAR_TOKEN");
    if (token != null) {
      builder.token(token);
    }
    return authority == null ? builder : builder.authority(authority);
  }
}
