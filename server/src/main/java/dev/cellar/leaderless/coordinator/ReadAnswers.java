package dev.cellar.leaderless.coordinator;

import static dev.cellar.leaderless.ReplicatedVersion.fingerprintOf;
import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.leaderless.ErasedRows;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.Counted;
import dev.cellar.leaderless.ReplicaMessages.Reading;
import dev.cellar.leaderless.ReplicatedVersion;
import dev.cellar.leaderless.coordinator.LeaderlessCells.Mark;
import dev.cellar.leaderless.replica.MerkleSync;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.rpc.Message;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Deadline;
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
public final class ReadAnswers<A extends Reading> {
  private final PeerCalls peers;
  private final RingLayout layout;
  private final QuorumCall<A> poll;
  private final int r;
  private final Map<RingMember, A> answers;
  private final List<CellVersion> cells = new ArrayList<>();
  private final Map<Long, List<RingMember>> holders = new HashMap<>();
  private final ErasedRows erased = new ErasedRows();

  /** Asks {@code r} replicas of each partition, and the others if those fail or are slow. */
  ReadAnswers(
      PeerCalls peers,
      RingLayout layout,
      Collection<Home> homes,
      int r,
      Function<RingMember, Message<A>> question) {
    this.peers = peers;
    this.layout = layout;
    this.r = r;
    poll = QuorumCall.asking(peers, question);
    Set<RingMember> first = new HashSet<>();
    homes.stream()
        .flatMap(home -> Stream.of(home.current(), home.next()))
        .distinct()
        .forEach(replicas -> peers.byPreference(replicas).stream().limit(r).forEach(first::add));
    answers =
        poll.gather(
            first,
            QuorumCall.replicasOf(homes),
            known -> homes.stream().allMatch(home -> Votes.of(home, known).reach(r)));
    answers.forEach((member, answer) -> {
      for (CellVersion cell : answer.cells()) {
        if (whole(answers, (int) cell.partition()).test(member)) {
          cells.add(cell);
          erased.add(cell);
          holders.computeIfAbsent(fingerprintOf(cell), _ -> new ArrayList<>()).add(member);
        }
      }
    });
  }

  /** Why a partition cannot be read, if it cannot. */
  Optional<Problem> shortfall(Home home) {
    Votes votes = Votes.of(home, answers);
    return votes.reach(r)
        ? Optional.empty()
        : Optional.of(poll.shortfall(votes, "r", r, "answered"));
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
  NavigableMap<CellKey, CellVersion> latest() {
    NavigableMap<CellKey, CellVersion> latest = new TreeMap<>();
    versions().values().forEach(cell -> latest.put(cell.key(), cell));
    return latest;
  }

  /** The union of all versions, but for those that any answer shows to be erased. */
  NavigableMap<Mark, CellVersion> versions() {
    NavigableMap<Mark, CellVersion> versions = stored();
    versions.values().removeIf(erased::covers);
    return versions;
  }

  /** The union of all versions. */
  NavigableMap<Mark, CellVersion> stored() {
    NavigableMap<Mark, CellVersion> versions = new TreeMap<>();
    cells.forEach(cell -> versions.merge(Mark.of(cell), cell, ReplicatedVersion::tieBreak));
    return versions;
  }

  /** Gives these versions to the replicas that answered without them, or leaves that to gossip. */
  void repair(Collection<CellVersion> winners) {
    Deadline enough = Deadline.inMillis(1000);
    for (RingMember member : answers.keySet()) {
      List<ReplicatedVersion> entries = new ArrayList<>();
      List<CellVersion> lacking =
          winners.stream()
              .filter(cell ->
                  whole(answers, (int) cell.partition()).test(member)
                      && !holdersOf(cell).contains(member))
              .toList();
      try {
        for (List<CellVersion> group : bySource(CellVersion.fitting(lacking, Scan.PAGE_BYTES))) {
          if (!enough.passed()) {
            entries.addAll(fetch(holdersOf(group.getFirst()).getFirst(), group));
          }
        }
        if (!entries.isEmpty()) {
          peers.call(member, new ReplicaMessages.RingStore(peers.header(layout), entries));
        }
      } catch (ProblemException _) {
        // The read has its answer all the same.
      }
    }
  }

  /** The cells as users see them, with their bodies. */
  List<CellVersion> load(List<CellVersion> wanted) {
    Map<Long, CellVersion> loaded = new HashMap<>();
    for (List<CellVersion> group :
        bySource(wanted.stream().filter(cell -> !cell.loaded()).toList())) {
      String reason = "it was purged";
      for (RingMember holder : peers.byPreference(holdersOf(group.getFirst()))) {
        List<CellVersion> rest =
            group.stream().filter(cell -> !loaded.containsKey(fingerprintOf(cell))).toList();
        try {
          fetch(holder, rest).forEach(entry -> loaded.put(entry.fingerprint(), entry.cell()));
        } catch (ProblemException e) {
          if (e.code() == ErrorCode.WRONG_SHARD) {
            throw e;
          }
          reason = String.valueOf(e.getMessage());
        }
      }
      if (!group.stream().allMatch(cell -> loaded.containsKey(fingerprintOf(cell)))) {
        throw ProblemException.unavailable("the body of a version could not be read: " + reason);
      }
    }
    return wanted.stream()
        .map(cell -> ReplicatedVersion.shown(loaded.getOrDefault(fingerprintOf(cell), cell)))
        .toList();
  }

  private List<ReplicatedVersion> fetch(RingMember holder, List<CellVersion> group) {
    List<ReplicatedVersion> entries = new ArrayList<>();
    if (!group.isEmpty()) {
      int partition = (int) group.getFirst().partition();
      List<Long> fingerprints = group.stream().map(ReplicatedVersion::fingerprintOf).toList();
      MerkleSync.fetch(peers, layout, holder, partition, fingerprints, null, entries::addAll);
    }
    return entries;
  }

  /** Groups cells that one call can fetch. */
  private Collection<List<CellVersion>> bySource(List<CellVersion> wanted) {
    return wanted.stream()
        .collect(Collectors.groupingBy(cell -> Map.entry(cell.partition(), holdersOf(cell))))
        .values();
  }

  private List<RingMember> holdersOf(CellVersion cell) {
    return requireNonNull(holders.get(fingerprintOf(cell)));
  }

  /**
   * The members whose answers count for a partition. An answer does not count if another shows a
   * later purge: it might hold a version whose tombstone it missed and the other has since purged.
   */
  public static Predicate<RingMember> whole(
      Map<RingMember, ? extends Counted> known, int partition) {
    long floor = 0;
    for (Counted answer : known.values()) {
      ReplicaMessages.Reach reach = answer.whole().get(partition);
      floor = reach == null ? floor : Math.max(floor, reach.floor());
    }
    long needed = floor;
    return member -> {
      Counted answer = known.get(member);
      ReplicaMessages.Reach reach = answer == null ? null : answer.whole().get(partition);
      return reach != null && reach.complete() >= needed;
    };
  }
}
