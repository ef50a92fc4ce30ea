package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.client.ScanOptions;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.Collection;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * Writers that race to begin new rows under range or lookup partitioning, and scans. A row that was
 * placed twice would lose the writes to one of its places.
 */
final class Placements extends DatastoreExercise {
  static final String RANGE = "range";
  static final String LOOKUP = "lookup";
  private static final int WRITES_A_ROW = 6;

  private final boolean ordered;
  private final NavigableSet<String> written = new ConcurrentSkipListSet<>();
  private final AtomicLong scans = new AtomicLong();

  /** The datastore is named after its partitioning. */
  Placements(String partitioning) {
    super(
        partitioning,
        (partitioning.equals(RANGE) ? DatastoreOptions.NONE : FEW_PARTITIONS)
            .partitioning(partitioning));
    ordered = partitioning.equals(RANGE);
  }

  /** A scan gives each row once, and all that were there before it began. */
  static List<Violation> checkScan(List<String> rows, Collection<String> before, boolean ordered) {
    Set<String> distinct = new TreeSet<>(rows);
    List<String> missed = before.stream().filter(row -> !distinct.contains(row)).toList();
    if (!missed.isEmpty()) {
      return List.of(Violation.of(Check.SCAN, "a scan missed %s", missed));
    }
    if (distinct.size() < rows.size() || (ordered && !rows.equals(List.copyOf(distinct)))) {
      return List.of(Violation.of(Check.SCAN, "a scan repeated or swapped rows: %s", rows));
    }
    return List.of();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(
        2,
        8,
        random -> {
          // Two at once, so that the first writes of a row race.
          String row = row(nextSerial() / WRITES_A_ROW);
          try (var racers = Executors.newVirtualThreadPerTaskExecutor()) {
            Stream.of(anyDoor(random), anyDoor(random))
                .forEach(door -> racers.execute(() -> put(door, row)));
          }
          long start = System.nanoTime();
          journal().read(start, Version.cell(row, COLUMN), anyDoor(random).get(row, COLUMN));
        });
    pacer.repeat(1, 2, random -> scan(ordered ? random.nextInt(8) : 0, ordered ? 2 : 10));
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough("scans", scans.get());
  }

  @Override
  List<Violation> check() {
    scan(0, 10);
    return checkCells(finalHistory());
  }

  @Override
  public String summary() {
    return super.summary() + "; " + scans + " scans";
  }

  private void put(Datastore door, String row) {
    write(door, row, COLUMN, Json.from(nextSerial())).ifPresent(_ -> written.add(row));
  }

  /** Scans the rows that begin with one of several digits in a row. */
  private void scan(int firstDigit, int digits) {
    String from = Character.toString('0' + firstDigit);
    String to = Character.toString('0' + firstDigit + digits);
    List<String> before = List.copyOf(written.subSet(from, to));
    ScanOptions pages = ScanOptions.ALL.pageSize(5 + before.size() / 4 % 500);
    List<String> rows =
        datastore().scan(ordered ? pages.from(from).to(to) : pages).stream()
            .map(Cell::row)
            .toList();
    journal().report(checkScan(rows, before, ordered));
    scans.incrementAndGet();
  }

  /** The last digit comes first, so that new rows fall all over the keys' order. */
  private static String row(long number) {
    return number % 10 + "-" + number;
  }
}
