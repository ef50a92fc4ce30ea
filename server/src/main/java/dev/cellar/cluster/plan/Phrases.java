package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Node;
import java.util.Collection;
import java.util.List;

/** Phrases that reasons and warnings share. */
public final class Phrases {
  private static final List<String> ORDINALS =
      List.of("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth");

  private Phrases() {}

  public static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  /** A length of time in its two largest units, such as {@code 4 min 48 s}. */
  static String span(long micros) {
    long seconds = micros / 1_000_000;
    if (seconds < 60) {
      return seconds + " s";
    }
    return seconds < 3600
        ? "%d min %d s".formatted(seconds / 60, seconds % 60)
        : "%d h %d min".formatted(seconds / 3600, seconds / 60 % 60);
  }

  static String node(Node node) {
    return "%s (%s)".formatted(node.id(), node.address());
  }

  static String list(Collection<String> names) {
    return String.join(", ", names);
  }

  static String group(String group) {
    return group.equals(Catalog.GROUP) ? "the catalog" : group;
  }

  static String nthShard(int number) {
    return number <= ORDINALS.size() ? "a " + ORDINALS.get(number - 1) + " shard" : "another shard";
  }
}
