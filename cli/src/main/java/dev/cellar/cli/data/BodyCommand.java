package dev.cellar.cli.data;

import dev.cellar.cli.CellOutput;
import dev.cellar.cli.ClientCommand;
import dev.cellar.cli.Terminal;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import java.io.IOException;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A write that takes a JSON body. */
public abstract class BodyCommand extends ClientCommand implements ClientCommand.Mutating {
  @Mixin CellName cell;
  @Mixin WriteConditions conditions;

  @Parameters(
      index = "3",
      arity = "0..1",
      defaultValue = "-",
      paramLabel = "JSON",
      description = "Any JSON value. With - or nothing, it is read from standard input.")
  String body;

  @Option(names = "--if-absent", description = "Write only if the cell has no live version.")
  boolean ifAbsent;

  @Option(
      names = "--ttl",
      paramLabel = "DURATION",
      description = "Let the cell expire after this long, such as 30s, 5m or 7d.")
  @Nullable String ttl;

  abstract Written write(Datastore datastore, Json body, WriteOptions options);

  @Override
  protected final int run() throws IOException {
    WriteOptions options =
        (ifAbsent ? conditions.options().ifAbsent() : conditions.options()).ttl(ttl);
    Json value = read(body, terminal);
    CellOutput.print(
        write(conditions.open(client, cell.datastore), value, options), json(), terminal);
    return 0;
  }

  /** The JSON in an argument or, for {@code -}, on standard input. */
  public static Json read(String argument, Terminal terminal) throws IOException {
    if (!argument.equals("-")) {
      return Json.parse(argument);
    }
    if (terminal.interactive()) {
      terminal.note("Type the JSON, then Ctrl-D.");
    }
    return Json.parse(
        BOMInputStream.builder()
            .setInputStream(terminal.in())
            .get()
            .readNBytes(Json.MAX_BYTES + 1));
  }
}
