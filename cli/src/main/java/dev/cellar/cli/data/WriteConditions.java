package dev.cellar.cli.data;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.WriteOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that put, patch and delete share. */
final class WriteConditions {
  @Option(
      names = "--if-match",
      paramLabel = "POSITION",
      description = "Write only if the latest version has this position; * for any live version.")
  @Nullable String match;

  @Option(
      names = "--idempotency-key",
      paramLabel = "KEY",
      description = "For 24 hours, repeating the command with this key writes nothing more.")
  @Nullable String idempotencyKey;

  @Option(
      names = {"-w", "--w"},
      paramLabel = "N",
      description = "How many replicas of a leaderless datastore must commit.")
  @Nullable Integer w;

  Datastore open(CellarClient client, String name) {
    return w == null ? client.datastore(name) : client.datastore(name).withW(w);
  }

  WriteOptions options() {
    String position = match == null ? null : match.replace("\"", "");
    return new WriteOptions(position, false, null, null, idempotencyKey);
  }
}
