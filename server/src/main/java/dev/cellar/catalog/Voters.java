package dev.cellar.catalog;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The membership of one Raft group. A node runs its Raft member while it is in {@code current} or
 * {@code next}, so it keeps voting until its removal is known to be committed.
 *
 * @param generation rises when the group is rebuilt from a survivor, which starts a new Raft log
 * @param founders the voters that this generation began with
 * @param unreplaced the founders that have been voters ever since; only they may start with no log
 * @param next the membership being changed to, or null while the group rests
 * @param dropped joiners that this change has given up on, if any. Raft may count on them already,
 *     so they keep their members until it settles.
 */
public record Voters(
    int generation,
    List<String> founders,
    List<String> unreplaced,
    List<String> current,
    @Nullable List<String> next,
    @Nullable List<String> dropped) {

  public static Voters foundedBy(List<String> nodes) {
    return new Voters(1, nodes, nodes, nodes, null, null);
  }

  /** For a shard that a rebuilt catalog has lost: past any generation that it may have had. */
  public static Voters afterLostHistory(String survivor) {
    List<String> alone = List.of(survivor);
    return new Voters(1_000, alone, alone, alone, null, null);
  }

  public Voters changingTo(List<String> nodes) {
    List<String> givenUp =
        all().stream().filter(node -> !current.contains(node) && !nodes.contains(node)).toList();
    List<String> dropping = givenUp.isEmpty() ? null : givenUp;
    return new Voters(generation, founders, unreplaced, current, List.copyOf(nodes), dropping);
  }

  /** The membership once Raft has committed {@link #target}. */
  public Voters settled() {
    List<String> remaining = unreplaced.stream().filter(target()::contains).toList();
    return new Voters(generation, founders, remaining, target(), null, null);
  }

  public Voters rebuiltFrom(String survivor) {
    List<String> alone = List.of(survivor);
    return new Voters(generation + 1, alone, alone, alone, null, null);
  }

  public List<String> target() {
    return next == null ? current : next;
  }

  public boolean includes(String node) {
    return current.contains(node)
        || target().contains(node)
        || (dropped != null && dropped.contains(node));
  }

  /** Everyone in {@code current}, {@code next} or {@code dropped}. */
  public List<String> all() {
    return Stream.of(current, target(), dropped == null ? List.<String>of() : dropped)
        .flatMap(List::stream)
        .distinct()
        .toList();
  }
}
