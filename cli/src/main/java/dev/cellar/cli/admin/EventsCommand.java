package dev.cellar.cli.admin;

import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.cli.Terminal;
import dev.cellar.cli.TextTable;
import dev.cellar.client.ClusterAdmin;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "events",
    description = "List what the orchestrator and operators did, oldest first.")
public final class EventsCommand extends AdminCommand<List<ClusterEvent>> {
  @Option(names = "--limit", paramLabel = "N", description = "Only the latest N. Default: 100.")
  int limit = 100;

  @Override
  List<ClusterEvent> send(ClusterAdmin admin, Terminal terminal) {
    return admin.events(limit).page(null).items();
  }

  @Override
  void print(List<ClusterEvent> events, Terminal terminal) {
    TextTable table = new TextTable(terminal, "TIME", "KIND", "DETAIL");
    events.reversed().forEach(event -> table.row(event.time(), event.kind(), event.detail()));
    table.print();
  }
}
