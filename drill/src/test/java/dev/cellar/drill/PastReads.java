package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Json;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.ScanOptions;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/**
 * Puts and deletes, and reads as of earlier times. A time is never later than an acknowledged write
 * of its cell, so its shard's clock has passed it.
 */
final class PastReads extends DatastoreExercise {
  static final String NAME = "prices";
  private static final int ROWS = 6;

  private final Queue<Read> reads = new ConcurrentLinkedQueue<>();

  /** What a row held at a position: nothing, or one version. */
  record Read(String row, long position, List<Version> seen) {}

  PastReads() {
    super(NAME, FEW_PARTITIONS);
  }

  /** Each read saw the last version at or before its time, unless that is a tombstone. */
  static List<Violation> checkReads(Collection<Read> reads, List<Cell> stored) {
    Map<String, TreeMap<Long, Cell>> rows = new HashMap<>();
    stored.forEach(
        cell -> rows.computeIfAbsent(cell.row(), _ -> new TreeMap<>()).put(cell.position(), cell));
    List<Violation> found = new ArrayList<>();
    for (Read read : reads) {
      List<Version> right =
          Stream.ofNullable(rows.getOrDefault(read.row, new TreeMap<>()).floorEntry(read.position))
              .map(Map.Entry::getValue)
              .filter(cell -> !cell.deleted())
              .map(Versions::of)
              .toList();
      if (!read.seen.equals(right)) {
        found.add(Violation.of(Check.AS_OF, "%s should have seen %s", read, right));
      }
    }
    return found;
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(
        4,
        16,
        random -> {
          String row = "i" + random.nextInt(ROWS);
          Json body = random.nextInt(6) == 0 ? null : Json.from(nextSerial());
          write(datastore(), row, COLUMN, body)
              .ifPresent(it -> readBefore(row, it.position(), random));
        });
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough("as-of reads", reads.size());
  }

  @Override
  List<Violation> check() {
    List<Cell> stored = finalCells();
    List<Violation> found = checkCells(stored.stream().map(Versions::of).toList());
    found.addAll(checkReads(reads, stored));
    return found;
  }

  @Override
  public String summary() {
    return super.summary() + "; " + reads.size() + " as-of reads";
  }

  private void readBefore(String row, long latest, RandomGenerator random) {
    long position =
        latest - (random.nextBoolean() ? random.nextInt(2) : random.nextInt(60_000_000));
    Instant time = Instant.EPOCH.plus(position, ChronoUnit.MICROS);
    Stream<Cell> seen =
        random.nextBoolean()
            ? anyDoor(random).get(row, COLUMN, ReadOptions.LATEST.asOf(time)).stream()
            : anyDoor(random).row(row, ScanOptions.ALL.asOf(time)).stream();
    Read read = new Read(row, position, seen.map(Versions::of).toList());
    reads.add(read);
    journal().note(read);
  }
}
