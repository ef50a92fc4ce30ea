package dev.cellar.cli.admin;

import dev.cellar.api.admin.ClusterEvent;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "events",
    description = "List what the orchestrator and operators did, oldest first.")
public final class EventsCommand extends AdminCommand {
  @Option(names = "--limit", paramLabel = "N", description = "Only the latest N. Default: 100.")
  int limit = 100;

  @Override
  protected int run() {
    List<ClusterEvent> events = admin().events(limit).page(null).items();
    return show(() -> {
      var table = terminal.table("TIME", "KIND", "DETAIL");
      events.reversed().forEach(event -> table.row(event.time(), event.kind(), event.detail()));
      table.print();
    });
  }
}
