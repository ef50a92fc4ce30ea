package dev.cellar.cli.consuming;

import dev.cellar.client.GroupOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The settings that groups and queues share. */
final class GroupFlags {
  @Option(
      names = "--visibility",
      paramLabel = "TIME",
      description = "A lease's length. Default: 30s.")
  @Nullable String visibility;

  @Option(
      names = "--max-attempts",
      paramLabel = "N",
      description = "Failures before parking. Default: 10.")
  @Nullable Integer maxAttempts;

  GroupOptions options() {
    GroupOptions options = GroupOptions.NONE;
    if (visibility != null) {
      options = options.visibility(visibility);
    }
    return maxAttempts == null ? options : options.maxAttempts(maxAttempts);
  }
}
