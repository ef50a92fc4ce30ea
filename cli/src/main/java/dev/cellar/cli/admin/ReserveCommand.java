package dev.cellar.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import java.util.Locale;
import picocli.CommandLine.Command;

@Command(name = "reserve", description = "Show the reserve of nodes, and how 'auto' is worked out.")
public final class ReserveCommand extends AdminCommand {
  @Override
  Json send(CellarClient client, Terminal terminal) {
    return client.call(ApiRequest.of("GET", "reserve"));
  }

  @Override
  void print(JsonNode reserve, Terminal terminal) {
    terminal.print(
        "Reserve (%s): %s wanted, %s available"
            .formatted(
                reserve.path("reserve").asText(),
                reserve.path("wanted"),
                reserve.path("available")));
    terminal.print("");
    terminal.print(
        "A node fails with a chance of %s a year and takes %s to replace, so it is out %s of the time."
            .formatted(
                percent(reserve.path("failureRate"), 2),
                reserve.path("replaceTime").asText(),
                percent(reserve.path("outChance"), 4)));
    terminal.print(
        "With %s voters, 'auto' is the least reserve that covers all nodes out at once with a chance of %s."
            .formatted(reserve.path("voters"), percent(reserve.path("confidence"), 2)));
    terminal.print("");
    TextTable table = new TextTable(terminal, "RESERVE", "COVERS");
    for (JsonNode row : reserve.path("coverage")) {
      boolean auto = row.path("reserve").equals(reserve.path("auto"));
      table.row(row.path("reserve"), percent(row.path("chance"), 6) + (auto ? "  auto" : ""));
    }
    table.print();
  }

  private static String percent(JsonNode share, int decimals) {
    return String.format(Locale.ROOT, "%." + decimals + "f%%", 100 * share.asDouble());
  }
}
