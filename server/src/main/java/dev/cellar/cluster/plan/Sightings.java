package dev.cellar.cluster.plan;

import static java.util.Objects.requireNonNull;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Event;
import dev.cellar.catalog.Node;
import dev.cellar.catalog.Shard;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the events have told of things that nobody ordered: silences, returns and elections. A new
 * orchestrator reads it back from the events, so it reports a return whose silence another saw.
 *
 * @param silent the nodes whose last event is a silence
 * @param leaders the last leader told of, by group
 */
public record Sightings(Set<String> silent, Map<String, String> leaders) {
  private static final String SILENT = "node-silent";
  private static final String BACK = "node-back";
  private static final String LEADER = "leader";

  /** What an event says of those that are too many to name, after their number. */
  private static final Map<String, String> UNNAMED =
      Map.of(
          SILENT, " more nodes went silent or have a failing database or disk",
          BACK, " more nodes are back",
          LEADER, " more shards have new leaders");

  private static final int MOST_OF_A_KIND = 10;
  private static final int PROMPT_A_DAY = 150;
  private static final long DAY_MICROS = 86_400_000_000L;
  private static final long PAUSE_MICROS = 600_000_000;

  /** An event to log. Its detail starts with a node's id, and an election's ends with the group. */
  public record News(String kind, String detail) {}

  public static Sightings toldBy(List<Event> events) {
    return new Sightings(Set.of(), Map.of())
        .after(events.stream().map(it -> new News(it.kind(), it.detail())).toList());
  }

  /**
   * Whether news may be logged now. Each event is a commit that every node must hear of, and pushes
   * an older one out. So on a day with many, as with a flapping node, there are long pauses.
   */
  public static boolean mayTell(List<Event> events, long now) {
    List<Event> recent =
        events.stream()
            .filter(it -> UNNAMED.containsKey(it.kind()) && Math.abs(now - it.time()) < DAY_MICROS)
            .toList();
    return recent.size() < PROMPT_A_DAY || Math.abs(now - recent.getLast().time()) >= PAUSE_MICROS;
  }

  /** The events for some news: the first few of each kind, and the number of the others. */
  public static List<News> abridged(List<News> news) {
    Map<String, Integer> counts = new HashMap<>();
    List<News> events = new ArrayList<>();
    news.forEach(it -> counts.merge(it.kind, 1, Integer::sum));
    Map<String, Integer> named = new HashMap<>();
    for (News it : news) {
      int count = requireNonNull(counts.get(it.kind));
      int number = named.merge(it.kind, 1, Integer::sum);
      if (number < MOST_OF_A_KIND || count == MOST_OF_A_KIND) {
        events.add(it);
      } else if (number == MOST_OF_A_KIND) {
        events.add(new News(it.kind, (count - number + 1) + UNNAMED.get(it.kind)));
      }
    }
    return events;
  }

  /** What is known once these are logged too. */
  public Sightings after(List<News> news) {
    Set<String> nowSilent = new HashSet<>(silent);
    Map<String, String> nowLeading = new HashMap<>(leaders);
    for (News it : news) {
      String node = it.detail.split(" ", 2)[0];
      switch (it.kind) {
        case SILENT -> nowSilent.add(node);
        case BACK -> nowSilent.remove(node);
        case LEADER -> nowLeading.put(it.detail.substring(it.detail.lastIndexOf(' ') + 1), node);
        default -> {}
      }
    }
    return new Sightings(nowSilent, nowLeading);
  }

  /** What has not been told yet, in the view of the node that leads the catalog in this term. */
  public List<News> news(ClusterView view, String self, long term) {
    List<News> news = new ArrayList<>();
    Catalog catalog = view.catalog();
    for (Node node : catalog.nodes().values()) {
      if (view.isUp(node)) {
        if (silent.contains(node.id())) {
          news.add(new News(BACK, Phrases.node(node) + " is back"));
        }
      } else if (!view.justTookOver() && !silent.contains(node.id())) {
        String trouble = view.isFailing(node) ? " has a failing database or disk" : " went silent";
        news.add(new News(SILENT, Phrases.node(node) + trouble));
      }
    }
    if (isNew(catalog, Catalog.GROUP, self, term)) {
      news.add(elected(self, Catalog.GROUP));
    }
    for (Shard shard : catalog.shards().values()) {
      view.leader(shard)
          .filter(
              it -> isNew(catalog, shard.id(), it, view.replica(shard, it).orElseThrow().term()))
          .ifPresent(it -> news.add(elected(it, shard.id())));
    }
    return news;
  }

  /** A group's first leader is no news, and neither is the restart of its only voter. */
  private boolean isNew(Catalog catalog, String group, String leader, long term) {
    String told = leaders.get(group);
    return told != null
        ? !told.equals(leader)
        : term > 1 && catalog.votersOf(group).current().size() > 1;
  }

  private static News elected(String node, String group) {
    return new News(LEADER, node + " now leads " + Phrases.group(group));
  }
}
