package dev.cellar.cluster.plan;

import dev.cellar.catalog.Catalog;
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
