package dev.cellar.leaderless;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.leaderless.Calls.Reading;
import dev.cellar.leaderless.Layout.Home;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Message;
import dev.cellar.shard.Scan;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The answers to one read. Only filled copies on the current ring count, or contribute cells. */
final class Readings<A extends Reading> {
  private final Peers peers;
  private final Layout layout;
  private final Poll<A> poll;
  private final int r;
  private final Map<Member, A> answers;
  private final List<Cell> cells = new ArrayList<>();
  private final Map<Long, List<Member>> holders = new HashMap<>();
  private final ErasedRows erased = new ErasedRows();

  /** Asks {@code r} replicas of each partition, and the others if those fail or are slow. */
  Readings(
      Peers peers,
      Layout layout,
      Collection<Home> homes,
      int r,
      Function<Member, Message<A>> question) {
    this.peers = peers;
    this.layout = layout;
    this.r = r;
    poll = new Poll<>(peers, member -> peers.call(member, question.apply(member)));
    Set<Member> first = new HashSet<>();
    homes.stream()
        .flatMap(home -> Stream.of(home.current(), home.next()))
        .distinct()
        .forEach(replicas -> peers.byPreference(replicas).stream().limit(r).forEach(first::add));
    answers =
        poll.gather(
            first,
            Poll.replicasOf(homes),
            known -> homes.stream().allMatch(home -> reached(known, home)));
    answers.forEach((member, answer) -> {
      for (Cell cell : answer.cells()) {
        if (whole(answers, (int) cell.partition()).test(member)) {
          cells.add(cell);
          erased.add(cell);
          holders.computeIfAbsent(cell.position(), _ -> new ArrayList<>()).add(member);
        }
      }
    });
  }

  /** Why a partition cannot be read, if it cannot. */
  Optional<Problem> shortfall(Home home) {
    return reached(answers, home)
        ? Optional.empty()
        : Optional.of(
            poll.shortfall(
                home, "r", r, "answered", whole(answers, home.partition()), answers::containsKey));
  }

  /** The answers that count for some partition. */
  Stream<A> answers() {
    return answers.entrySet().stream()
        .filter(it ->
            it.getValue().whole().keySet().stream()
                .anyMatch(partition -> whole(answers, partition).test(it.getKey())))
        .map(Map.Entry::getValue);
  }

  /** Each cell's highest version. */
  NavigableMap<CellKey, Cell> heads() {
    NavigableMap<CellKey, Cell> heads = new TreeMap<>();
    versions().values().forEach(cell -> heads.put(cell.key(), cell));
    return heads;
  }

  /** The union of all versions, but for those that any answer shows to be erased. */
  NavigableMap<Leaderless.Mark, Cell> versions() {
    NavigableMap<Leaderless.Mark, Cell> versions = stored();
    versions.values().removeIf(erased::covers);
    return versions;
  }

  /** The union of all versions. */
  NavigableMap<Leaderless.Mark, Cell> stored() {
    NavigableMap<Leaderless.Mark, Cell> versions = new TreeMap<>();
    cells.forEach(cell ->
        versions.merge(
            Leaderless.Mark.of(cell), cell, (a, b) -> a.position() > b.position() ? a : b));
    return versions;
  }

  /** Gives these versions to the replicas that answered without them, or leaves that to gossip. */
  void repair(Collection<Cell> winners) {
    Deadline enough = Deadline.inMillis(1000);
    for (Member member : answers.keySet()) {
      List<Entry> entries = new ArrayList<>();
      List<Cell> lacking =
          winners.stream()
              .filter(cell ->
                  whole(answers, (int) cell.partition()).test(member)
                      && !holdersOf(cell).contains(member))
              .toList();
      try {
        for (List<Cell> group : bySource(fitting(lacking, Scan.PAGE_BYTES))) {
          if (!enough.passed()) {
            entries.addAll(fetch(holdersOf(group.getFirst()).getFirst(), group));
          }
        }
        if (!entries.isEmpty()) {
          peers.call(member, new Calls.RingStore(peers.header(layout), entries));
        }
      } catch (CellarException _) {
        // The read has its answer all the same.
      }
    }
  }

  /** The cells as users see them, with their bodies. */
  List<Cell> load(List<Cell> wanted) {
    Map<Long, Cell> loaded = new HashMap<>();
    for (List<Cell> group : bySource(wanted.stream().filter(cell -> !cell.loaded()).toList())) {
      String reason = "it was purged";
      for (Member holder : peers.byPreference(holdersOf(group.getFirst()))) {
        List<Cell> rest =
            group.stream().filter(cell -> !loaded.containsKey(cell.position())).toList();
        try {
          fetch(holder, rest).forEach(entry -> loaded.put(entry.cell().position(), entry.cell()));
        } catch (CellarException e) {
          if (e.code() == ErrorCode.WRONG_SHARD) {
            throw e;
          }
          reason = String.valueOf(e.getMessage());
        }
      }
      if (!group.stream().allMatch(cell -> loaded.containsKey(cell.position()))) {
        throw CellarException.unavailable("the body of a version could not be read: " + reason);
      }
    }
    return wanted.stream()
        .map(cell -> Entry.shown(loaded.getOrDefault(cell.position(), cell)))
        .toList();
  }

  /** The first cells that fit in so many bytes, and always at least one. */
  static List<Cell> fitting(List<Cell> cells, long maxBytes) {
    long bytes = 0;
    for (int i = 0; i < cells.size(); i++) {
      bytes += cells.get(i).weight();
      if (bytes > maxBytes && i > 0) {
        return cells.subList(0, i);
      }
    }
    return cells;
  }

  private List<Entry> fetch(Member holder, List<Cell> group) {
    List<Entry> entries = new ArrayList<>();
    if (!group.isEmpty()) {
      Puller.fetch(
          peers,
          layout,
          holder,
          (int) group.getFirst().partition(),
          group.stream().map(Cell::position).toList(),
          null,
          entries::addAll);
    }
    return entries;
  }

  /** Groups cells that one call can fetch. */
  private Collection<List<Cell>> bySource(List<Cell> wanted) {
    return wanted.stream()
        .collect(Collectors.groupingBy(cell -> Map.entry(cell.partition(), holdersOf(cell))))
        .values();
  }

  private List<Member> holdersOf(Cell cell) {
    return requireNonNull(holders.get(cell.position()));
  }

  private boolean reached(Map<Member, A> known, Home home) {
    return Poll.reached(home, r, whole(known, home.partition()), known::containsKey);
  }

  /**
   * The members whose answers count for a partition. One from before a purge that another shows may
   * hold a version whose tombstone it missed and the other no longer has.
   */
  static Predicate<Member> whole(Map<Member, ? extends Calls.Counted> known, int partition) {
    long floor = 0;
    for (Calls.Counted answer : known.values()) {
      Calls.Reach reach = answer.whole().get(partition);
      floor = reach == null ? floor : Math.max(floor, reach.floor());
    }
    long needed = floor;
    return member -> {
      Calls.Counted answer = known.get(member);
      Calls.Reach reach = answer == null ? null : answer.whole().get(partition);
      return reach != null && reach.complete() >= needed;
    };
  }
}
