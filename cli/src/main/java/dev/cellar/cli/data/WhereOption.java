package dev.cellar.cli.data;

import dev.cellar.cli.CommandException;
import dev.cellar.client.InvalidRequestException;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Where;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that takes any condition on a body. */
final class WhereOption {
  @Option(
      names = "--where",
      paramLabel = "JSON",
      description = "A condition that the body must meet, such as '{\"fare\":{\"gt\":50}}'.")
  @Nullable String text;

  Where parse() {
    try {
      return text == null ? Where.ALL : Where.parse(Json.parse(text));
    } catch (InvalidRequestException e) {
      throw new CommandException("--where: " + e.getMessage(), e);
    }
  }

  /** Even a condition that any body meets refuses an absent cell, so none is added unasked. */
  Operation guard(Operation write) {
    return text == null ? write : write.where(parse());
  }
}
