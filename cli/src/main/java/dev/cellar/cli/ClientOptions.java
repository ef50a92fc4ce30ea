package dev.cellar.cli;

import dev.cellar.auth.ClusterCredentials;
import dev.cellar.client.CellarClient;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that talks to a cluster. */
final class ClientOptions {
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

  CellarClient.Builder builder() {
    CellarClient.Builder client = CellarClient.builder(url.split(","));
    if (credentials != null) {
      return client.sslContext(new ClusterCredentials(credentials).memberContext());
    }
    String token = Secrets.read(tokenFile, "CELLAR_TOKEN");
    if (token != null) {
      client.token(token);
    }
    return authority == null ? client : client.authority(authority);
  }
}
