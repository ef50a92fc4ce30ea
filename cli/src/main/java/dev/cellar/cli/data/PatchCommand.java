package dev.cellar.cli.data;

import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import picocli.CommandLine.Command;

@Command(
    name = "patch",
    description = {
      "Change some fields of a cell, in one step.",
      "The JSON is an RFC 7396 merge patch: a field set to null is removed."
    },
    footer = "%nExample:%n  cellar patch trips trip-1 BASE '{\"tip\":2,\"note\":null}'")
public final class PatchCommand extends BodyCommand {
  @Override
  Written write(Datastore datastore, Json body, WriteOptions options) {
    return datastore.patch(cell.row, cell.column, body, options);
  }
}
