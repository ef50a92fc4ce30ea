package dev.cellar.cli.transfer.mirror;

import dev.cellar.cli.Terminal;
import dev.cellar.cli.transfer.importing.SourceDatabase;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * What the user asked for.
 *
 * @param connect opens a new connection to the database
 * @param tables empty for all
 */
record Job(
    CellarClient client,
    Terminal terminal,
    Supplier<SourceDatabase> connect,
    List<String> tables,
    boolean untilCaughtUp,
    boolean json) {
  /** Prints the result of a run that ended by itself. */
  void report(Map<String, Object> result, String forPeople) {
    terminal.print(json ? Json.from(new TreeMap<>(result)).text() : forPeople);
  }
}
