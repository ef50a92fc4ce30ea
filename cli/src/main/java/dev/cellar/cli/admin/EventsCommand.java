package dev.cellar.cli.admin;

import static java.util.Objects.requireNonNullElse;

import dev.cellar.api.admin.ClusterEvent;
import dev.cellar.client.EventQuery;
import dev.cellar.client.Page;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "events",
    description = "List who did what, and the orchestrator's steps, oldest first.")
public final class EventsCommand extends AdminCommand {
  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "Only the latest N, up to 1000. Default: 100.")
  int limit = 100;

  @Option(
      names = "--kind",
      paramLabel = "KINDS",
      description = "Only these kinds, such as drop,erase.")
  @Nullable String kinds;

  @Option(names = "--except", paramLabel = "KINDS", description = "All kinds but these.")
  @Nullable String except;

  @Option(names = "--actor", paramLabel = "NAME", description = "Only the commands of this token.")
  @Nullable String actor;

  @Option(
      names = "--target",
      paramLabel = "PATH",
      description = "Only the commands on a thing, such as datastores/trips or queues/jobs.")
  @Nullable String target;

  @Option(
      names = "--key",
      paramLabel = "KEY",
      description =
          "Only the erasures and pins of this key, and erasures of its shard key. It takes an admin.")
  @Nullable String key;

  @Option(
      names = "--since",
      paramLabel = "WHEN",
      description = "From an RFC 3339 time on, or from a while ago, such as 24h.")
  @Nullable String since;

  @Option(names = "--until", paramLabel = "WHEN", description = "Before such a time.")
  @Nullable String until;

  @Option(
      names = "--after",
      paramLabel = "CURSOR",
      description = "Go on to older events, from where an earlier listing ended.")
  @Nullable String after;

  @Override
  protected int run() {
    EventQuery query = narrowed(EventQuery.ALL, kinds, EventQuery::kinds);
    query = narrowed(query, except, EventQuery::except);
    query = narrowed(query, actor, EventQuery::actor);
    query = narrowed(query, target, EventQuery::target);
    query = narrowed(query, key, EventQuery::key);
    query = narrowed(query, since, EventQuery::since);
    query = narrowed(query, until, EventQuery::until);
    Page<ClusterEvent> page = admin().events(query, limit).page(after);
    return show(() -> print(page));
  }

  private void print(Page<ClusterEvent> page) {
    var table = terminal.table("TIME", "KIND", "ACTOR", "OUTCOME", "DETAIL");
    for (ClusterEvent event : page.items().reversed()) {
      table.row(
          event.time(),
          event.kind(),
          requireNonNullElse(event.actor(), "-"),
          requireNonNullElse(event.outcome(), "-"),
          event.detail());
    }
    table.print();
    if (page.next() != null) {
      terminal.note("For older events, add --after " + page.next());
    }
  }

  private static EventQuery narrowed(
      EventQuery query, @Nullable String value, BiFunction<EventQuery, String, EventQuery> by) {
    return value == null ? query : by.apply(query, value);
  }
}
