package dev.cellar.cli;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Consistency;
import dev.cellar.client.Datastore;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that every read takes. */
public final class ConsistencyOption {
  @Option(
      names = "--consistency",
      paramLabel = "LEVEL",
      defaultValue = "strong",
      description = "strong (default) sees every acknowledged write; stale needs only one replica.")
  public Consistency consistency;

  @Option(
      names = {"-r", "--r"},
      paramLabel = "N",
      description = "How many replicas of a leaderless datastore must answer.")
  @Nullable Integer r;

  public Datastore open(CellarClient client, String name) {
    return r == null ? client.datastore(name) : client.datastore(name).withR(r);
  }
}
