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
import org.jspecify.annotations.Nullable;

/**
 * Coordinates reads: merges R answers by stamp, cell by cell, and repairs those that were behind.
 */
public record QuorumReads(RingLayouts layouts, PeerCalls peers, HybridClock clock) {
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
  Map<CellKey, Outcome> get(long datastore, List<CellKey> keys, int r) {
    return layouts.onLatest(
        datastore,
        layout -> {
          ReadAnswers<ReplicaMessages.Heads> replies =
              new ReadAnswers<>(
                  peers,
                  layout,
                  keys.stream().map(layout::homeOf).distinct().toList(),
                  r,
                  member ->
                      new ReplicaMessages.RingHeads(
                          peers.header(layout),
                          keys.stream()
                              .filter(key -> layout.homeOf(key).includes(member.id()))
                              .toList(),
                          List.of(),
                          true));
          Map<CellKey, CellVersion> heads = replies.heads();
          Map<CellKey, Outcome> outcomes = new HashMap<>();
          List<CellVersion> live = new ArrayList<>();
          long now = clock.now();
          for (CellKey key : keys) {
            Optional<Problem> shortfall = replies.shortfall(layout.homeOf(key));
            CellVersion head = heads.get(key);
            if (shortfall.isPresent()) {
              layouts.require(datastore, layout.version());
              outcomes.put(key, new Outcome.Failed(shortfall.get()));
            } else if (head == null || !head.liveAt(now)) {
              outcomes.put(key, Outcome.ABSENT);
            } else {
              live.add(head);
              outcomes.put(key, Outcome.ANSWER_FULL);
            }
          }
          replies.repair(heads.values());
          replies
              .load(ReadAnswers.fitting(live, ANSWER_BYTES))
              .forEach(cell -> outcomes.put(cell.key(), new Outcome.Found(cell)));
          return outcomes;
        });
  }

  /** The live version with this stamp or, unless {@code exact}, the one that was latest then. */
  Outcome version(long datastore, CellKey key, long stamp, boolean exact, int r) {
    return history(datastore, key, stamp, 1, r, true).cells().stream()
        .filter(cell -> cell.liveAt(clock.now()) && (!exact || cell.version() == stamp))
        .<Outcome>map(Outcome.Found::new)
        .findAny()
        .orElse(Outcome.ABSENT);
  }

  ReadHistory.Page history(
      long datastore, CellKey key, long from, int limit, int r, boolean expiredToo) {
    return layouts.onLatest(
        datastore,
        layout -> {
          ReadAnswers<ReplicaMessages.History> replies =
              ask(
                  layout,
                  List.of(layout.homeOf(key)),
                  r,
                  new ReplicaMessages.RingHistory(
                      peers.header(layout), key, from, limit + 1, clock.now(), expiredToo));
          long hidden =
              replies.answers().mapToLong(ReplicaMessages.History::hidden).max().orElse(0);
          List<CellVersion> visible =
              replies.versions().descendingMap().values().stream()
                  .filter(cell -> cell.key().equals(key) && cell.version() > hidden)
                  .toList();
          List<CellVersion> page =
              ReadAnswers.fitting(visible.stream().limit(limit).toList(), Scan.PAGE_BYTES);
          replies.repair(page);
          return new ReadHistory.Page(replies.load(page), page.size() < visible.size());
        });
  }

  Scan.Page scan(long datastore, KeyRange range, long asOf, int limit, int r) {
    return Scan.gather(
        range,
        limit,
        (rest, cells, bytes) ->
            layouts.onLatest(datastore, layout -> scanSpan(layout, rest, asOf, cells, bytes, r)));
  }

  Versions versions(long datastore, Mark after, int r) {
    return layouts.onLatest(
        datastore,
        layout ->
            versions(layout, Span.of(layout, KeyRange.ALL.startingAt(after.key())), after, r));
  }

  /**
   * It asks for the version at {@code after} again. A purge removes a cell's versions oldest first,
   * so a replica that still has that one has a version that covers it, if it ever had.
   */
  private Versions versions(RingLayout layout, Span span, Mark after, int r) {
    ReadAnswers<RangeCells> replies =
        ask(
            layout,
            span.homes,
            r,
            new ReplicaMessages.RingVersions(
                peers.header(layout),
                span.range,
                Math.max(0, after.version() - 1),
                VERSIONS_A_PAGE));
    NavigableMap<Mark, CellVersion> stored = replies.stored();
    NavigableMap<Mark, CellVersion> all = replies.versions();
    Mark end = end(replies);
    if (end != null && !stored.containsKey(end)) {
      // An answer ended in a copy that does not count, where the next page would find no version.
      return versions(layout, span.first(), after, r);
    }
    List<CellVersion> known =
        List.copyOf(
            (end == null ? all.tailMap(after, false) : all.subMap(after, false, end, true))
                .values());
    List<CellVersion> page = ReadAnswers.fitting(known, Scan.PAGE_BYTES);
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

  private Scan.Page scanSpan(
      RingLayout layout, KeyRange rest, long asOf, int limit, long room, int r) {
    Span span = Span.of(layout, rest);
    long now = clock.now();
    ReadAnswers<RangeCells> replies =
        ask(
            layout,
            span.homes,
            r,
            new ReplicaMessages.RingScan(
                peers.header(layout), span.range, asOf, Math.max(64, limit + 1), now));
    Mark end = end(replies);
    Collection<CellVersion> heads =
        (end == null ? replies.heads() : replies.heads().headMap(end.key(), true)).values();
    replies.repair(heads);
    List<CellVersion> live = heads.stream().filter(cell -> cell.liveAt(now)).toList();
    List<CellVersion> page = ReadAnswers.fitting(live.stream().limit(limit).toList(), room);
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
      RingLayout layout, List<Home> homes, int r, Message<A> question) {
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
