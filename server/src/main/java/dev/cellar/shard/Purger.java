package dev.cellar.shard;

import dev.cellar.catalog.Directory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Warning;
import dev.cellar.raft.Deadline;
import dev.cellar.raft.Loop;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** On a shard's leader: deletes expired cells and surplus versions, at a limited rate. */
public final class Purger implements AutoCloseable {
  private static final long IDLE_MILLIS = 1000;

  /** A hold is named once it has stood in the way, without moving, for this long. */
  private static final long HELD_MILLIS = 5000;

  private record Standstill(long hold, Deadline nameAt) {}

  private final ShardHost host;
  private final Directory directory;
  private final NodeClock clock;
  private final Loop loop = new Loop("purging", this::round);
  private final Map<Long, Expiry> expiries = new HashMap<>();
  private final Map<Long, Standstill> standstills = new HashMap<>();
  private volatile List<Warning> warnings = List.of();

  public Purger(ShardHost host, Directory directory, NodeClock clock) {
    this.host = host;
    this.directory = directory;
    this.clock = clock;
  }

  public void start() {
    loop.start();
  }

  /** Names the consumers that keep purging from going on. */
  public List<Warning> warnings() {
    return warnings;
  }

  @Override
  public void close() {
    loop.close();
  }

  private long round() {
    Replica replica = host.replica();
    long rate = directory.catalog().settings().purgeRate();
    Set<Long> visited = new HashSet<>();
    Set<Warning> found = new LinkedHashSet<>();
    int most = 0;
    if (replica != null && replica.leading() && clock.trusted() && rate > 0) {
      for (Holding holding : replica.state().holdings().values()) {
        for (Part listed : holding.parts()) {
          // Earlier steps took time, so each looks at the partition afresh.
          Holding current = replica.state().holdings().get(holding.definition().id());
          Part part = current == null ? null : current.partAt(listed.range().from());
          if (current != null && part != null && part.settled() && visited.add(part.id())) {
            int rows = step(replica, current.definition(), part, found);
            most = Math.max(most, rows);
            Deadline.inMillis(60_000)
                .pause(
                    rows
                        * 1000L
                        / (replica.traffic().latencyRaised() ? Math.max(1, rate / 4) : rate));
          }
        }
      }
    }
    expiries.keySet().retainAll(visited);
    standstills.keySet().retainAll(visited);
    warnings = List.copyOf(found);
    return most > 100 ? 0 : IDLE_MILLIS; // A trickle of writes is left to gather.
  }

  private int step(Replica replica, Definition definition, Part part, Set<Warning> found) {
    int keep = definition.settings().keepVersions();
    Expiry expiry = expiries.computeIfAbsent(part.id(), _ -> new Expiry());
    long hold = part.lowestHold();
    if (expiry.held(part) || (keep > 0 && hold < part.extent().lastPosition())) {
      Standstill since =
          standstills.compute(
              part.id(),
              (_, old) ->
                  old != null && old.hold == hold
                      ? old
                      : new Standstill(hold, Deadline.inMillis(HELD_MILLIS)));
      if (since.nameAt.passed()) {
        part.notes().entrySet().stream()
            .filter(note -> note.getValue().hold() == hold)
            .forEach(note ->
                found.add(
                    new Warning(
                        "purge-held",
                        "purging of %s waits for %s"
                            .formatted(
                                definition.name(),
                                note.getKey().replaceFirst("^([^/]*)/([^/]*).*", "$1 $2")))));
      }
    } else {
      standstills.remove(part.id());
    }
    return expiry.step(replica, definition, part)
        + (keep == 0 ? 0 : Trimming.step(replica, definition.id(), part, keep));
  }
}
