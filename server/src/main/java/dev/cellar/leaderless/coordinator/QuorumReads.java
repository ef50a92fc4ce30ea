package dev.cellar.leaderless.coordinator;

import dev.cellar.error.Problem;
import dev.cellar.leaderless.PeerCalls;
import dev.cellar.leaderless.ReplicaMessages;
import dev.cellar.leaderless.ReplicaMessages.RangeCells;
import dev.cellar.leaderless.coordinator.LeaderlessCells.Mark;
import dev.cellar.leaderless.coordinator.LeaderlessCells.Versions;
import dev.cellar.leaderless.ring.HybridClock;
import dev.cellar.leaderless.ring.RingLayout;
import dev.cellar.leaderless.ring.RingLayout.Home;
import dev.cellar.leaderless.ring.RingLayouts;
import dev.cellar.leaderless.ring.RingMember;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.rpc.Message;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.retention.ErasePrefix;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at a read, under one version of the ring. It merges R answers by stamp, cell by cell,
 * and repairs the replicas that were behind.
 */
record QuorumReads(
    RingLayouts layouts, PeerCalls peers, HybridClock clock, RingLayout layout, int r) {
  static final long ANSWER_BYTES = 32 << 20;
  private static final int VERSIONS_A_PAGE = 1000;

  /** One call of a scan covers as many partitions as lie on about this many nodes. */
  private static final int SCAN_NODES = 8;

  /** Adjacent partitions, and the part of a scan's range that lies in them. */
  private record Span(List<Home> homes, KeyRange range) {
    static Span of(RingLayout layout, KeyRange rest) {
      List<Home> homes = new ArrayList<>(List.of(layout.homeOf(rest.from())));
      Set<RingMember> nodes = new HashSet<>(homes.getFirst().all());
      for (Home home :
          layout.homes().subList(homes.getFirst().partition() + 1, layout.homes().size())) {
        nodes.addAll(home.all());
        if (nodes.size() > SCAN_NODES || rest.intersect(KeyRange.of(home.range())).isEmpty()) {
          break;
        }
        homes.add(home);
      }
      return new Span(homes, rest.endingBefore(KeyRange.of(homes.getLast().range()).to()));
    }

    Span first() {
      Home home = homes.getFirst();
      return new Span(List.of(home), range.endingBefore(KeyRange.of(home.range()).to()));
    }

    @Nullable KeyRange beyond(KeyRange rest) {
      CellKey end = range.to();
      return end == null || rest.startingAt(end).isEmpty() ? null : rest.startingAt(end);
    }
  }

  /** An outcome for each key. */
  Map<CellKey, Outcome> get(List<CellKey> keys) {
    List<Home> homes = keys.stream().map(layout::homeOf).distinct().toList();
    ReadAnswers<ReplicaMessages.Heads> replies =
        new ReadAnswers<>(
            peers,
            layout,
            homes,
            r,
            member -> {
              List<CellKey> own =
                  keys.stream().filter(key -> layout.homeOf(key).includes(member.id())).toList();
              return new ReplicaMessages.RingHeads(peers.header(layout), own, List.of(), true);
            });
    Map<CellKey, CellVersion> latest = replies.latest();
    Map<CellKey, Outcome> outcomes = new HashMap<>();
    List<CellVersion> live = new ArrayList<>();
    long now = clock.now();
    for (CellKey key : keys) {
      Optional<Problem> shortfall = replies.shortfall(layout.homeOf(key));
      CellVersion highest = latest.get(key);
      if (shortfall.isPresent()) {
        layouts.require(layout.id(), layout.version());
        outcomes.put(key, new Outcome.Failed(shortfall.get()));
      } else if (highest == null || !highest.liveAt(now)) {
        outcomes.put(key, Outcome.ABSENT);
      } else {
        live.add(highest);
        outcomes.put(key, Outcome.ANSWER_FULL);
      }
    }
    replies.repair(latest.values());
    replies
        .load(CellVersion.fitting(live, ANSWER_BYTES))
        .forEach(cell -> outcomes.put(cell.key(), new Outcome.Found(cell)));
    return outcomes;
  }

  /** The live version with this stamp or, unless {@code exact}, the one that was latest then. */
  Outcome version(CellKey key, long stamp, boolean exact) {
    return history(key, stamp, 1, true).cells().stream()
        .filter(cell -> cell.liveAt(clock.now()) && (!exact || cell.version() == stamp))
        .<Outcome>map(Outcome.Found::new)
        .findAny()
        .orElse(Outcome.ABSENT);
  }

  ReadHistory.Page history(CellKey key, long from, int limit, boolean expiredToo) {
    var question =
        new ReplicaMessages.RingHistory(
            peers.header(layout), key, from, limit + 1, clock.now(), expiredToo);
    ReadAnswers<ReplicaMessages.History> replies = ask(List.of(layout.homeOf(key)), question);
    long hidden = replies.answers().mapToLong(ReplicaMessages.History::hidden).max().orElse(0);
    List<CellVersion> visible =
        replies.versions().descendingMap().values().stream()
            .filter(cell -> cell.key().equals(key) && cell.version() > hidden)
            .toList();
    List<CellVersion> page =
        CellVersion.fitting(visible.stream().limit(limit).toList(), Scan.PAGE_BYTES);
    replies.repair(page);
    return new ReadHistory.Page(replies.load(page), page.size() < visible.size());
  }

  Versions versions(Mark after) {
    return versions(Span.of(layout, KeyRange.ALL.startingAt(after.key())), after);
  }

  /**
   * It asks for the version at {@code after} again. A purge removes a cell's versions oldest first,
   * so a replica that still has that one has a version that covers it, if it ever had.
   */
  private Versions versions(Span span, Mark after) {
    long above = Math.max(0, after.version() - 1);
    var question =
        new ReplicaMessages.RingVersions(peers.header(layout), span.range, above, VERSIONS_A_PAGE);
    ReadAnswers<RangeCells> replies = ask(span.homes, question);
    NavigableMap<Mark, CellVersion> stored = replies.stored();
    NavigableMap<Mark, CellVersion> all = replies.versions();
    Mark end = end(replies);
    if (end != null && !stored.containsKey(end)) {
      // An answer ended in a copy that does not count, where the next page would find no version.
      return versions(span.first(), after);
    }
    List<CellVersion> known =
        List.copyOf(
            (end == null ? all.tailMap(after, false) : all.subMap(after, false, end, true))
                .values());
    List<CellVersion> page = CellVersion.fitting(known, Scan.PAGE_BYTES);
    KeyRange beyond = span.beyond(KeyRange.ALL);
    Mark next =
        page.size() < known.size()
            ? Mark.of(page.getLast())
            : end != null || beyond == null ? end : new Mark(beyond.from(), 0);
    return new Versions(
        replies.load(page).stream().map(layout.hiding()::settled).toList(),
        next,
        after.version() != 0 && !stored.containsKey(after));
  }

  /** The first rows in a range of one token that any replica has a version or a marker of. */
  ErasePrefix.Rows storedRows(KeyRange range, int limit) {
    Span span = Span.of(layout, range);
    var question = new ReplicaMessages.RingVersions(peers.header(layout), span.range, 0, limit);
    ReadAnswers<RangeCells> replies = ask(span.homes, question);
    Mark end = end(replies);
    List<Bytes> rows =
        Stream.concat(replies.stored().keySet().stream(), Stream.ofNullable(end))
            .filter(it -> range.contains(it.key()) && (end == null || it.compareTo(end) <= 0))
            .map(it -> it.key().row())
            .distinct()
            .toList();
    return new ErasePrefix.Rows(rows, end != null);
  }

  /** Scans the first span of a range. */
  Scan.Page scan(KeyRange rest, long asOf, int limit, long room) {
    Span span = Span.of(layout, rest);
    long now = clock.now();
    int rows = Math.max(64, limit + 1);
    var question = new ReplicaMessages.RingScan(peers.header(layout), span.range, asOf, rows, now);
    ReadAnswers<RangeCells> replies = ask(span.homes, question);
    Mark end = end(replies);
    Collection<CellVersion> latest =
        (end == null ? replies.latest() : replies.latest().headMap(end.key(), true)).values();
    replies.repair(latest);
    List<CellVersion> live = latest.stream().filter(cell -> cell.liveAt(now)).toList();
    List<CellVersion> page = CellVersion.fitting(live.stream().limit(limit).toList(), room);
    KeyRange left;
    if (page.size() < live.size()) {
      left = rest.past(page.getLast().key(), false);
    } else {
      left = end == null ? span.beyond(rest) : rest.past(end.key(), false);
    }
    return new Scan.Page(replies.load(page), left == null || left.isEmpty() ? null : left);
  }

  /** How far all the answers reach. */
  private static @Nullable Mark end(ReadAnswers<RangeCells> replies) {
    return replies
        .answers()
        .map(RangeCells::end)
        .filter(Objects::nonNull)
        .min(Comparator.naturalOrder())
        .orElse(null);
  }

  private <A extends ReplicaMessages.Reading> ReadAnswers<A> ask(
      List<Home> homes, Message<A> question) {
    ReadAnswers<A> replies = new ReadAnswers<>(peers, layout, homes, r, _ -> question);
    for (Home home : homes) {
      Optional<Problem> shortfall = replies.shortfall(home);
      if (shortfall.isPresent()) {
        layouts.require(layout.id(), layout.version());
        throw shortfall.get().exception();
      }
    }
    return replies;
  }
}
