package dev.cellar.cli;

import dev.cellar.client.CellarClient;
import picocli.CommandLine.Option;

/** The options of every command that talks to a cluster. */
public final class ClientOptions {
  @Option(
      names = "--url",
      paramLabel = "URL",
      order = 900,
      defaultValue = "${env:CELLAR_URL:-http://127.0.0.1:7070}",
      description =
          "Any node, or several with commas between. Default: CELLAR_URL, else"
              + " http://127.0.0.1:7070.")
  String url;

  @Option(names = "--json", order = 901, description = "Print JSON, for scripts.")
  boolean json;

  public boolean json() {
    return json;
  }

  public CellarClient.Builder builder() {
    return CellarClient.builder(url.split(","));
  }
}
