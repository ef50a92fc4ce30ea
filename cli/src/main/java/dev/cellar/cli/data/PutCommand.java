package dev.cellar.cli.data;

import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "put",
    description = "Write a new version of a cell.",
    footer = "%nExample:%n  cellar put trips trip-1 BASE '{\"fare\":7.50}'")
public final class PutCommand extends BodyCommand {
  @Option(
      names = "--version",
      paramLabel = "N",
      description = "Write this version. It must be above the latest, or repeat a stored one.")
  @Nullable Long version;

  @Override
  Written write(Datastore datastore, Json body, WriteOptions options) {
    return datastore.put(
        cell.row, cell.column, body, version == null ? options : options.version(version));
  }
}
