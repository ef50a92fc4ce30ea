package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.client.Written;
import dev.cellar.drill.Lifetimes.Reading;
import dev.cellar.drill.Lifetimes.Write;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;

/**
 * Cells that get a few puts and patches with lifetimes, and are read before and after those end.
 */
final class Sessions extends DatastoreExercise {
  static final String NAME = "sessions";
  private static final List<Duration> LIFETIMES =
      List.of(Duration.ofSeconds(1), Duration.ofHours(1));

  private final Map<String, List<Write>> rows = new ConcurrentHashMap<>();
  private final AtomicLong readings = new AtomicLong();

  Sessions() {
    super(NAME, FEW_PARTITIONS.ttl(Lifetimes.DEFAULT.toSeconds() + "s"));
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(1, 16, this::live);
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough("readings of lifetimes", readings.get());
  }

  /** By now purging has been at many of them. */
  @Override
  List<Violation> check() {
    rows.keySet().parallelStream().forEach(this::read);
    return List.of();
  }

  @Override
  public String summary() {
    return super.summary() + "; " + readings + " readings of lifetimes";
  }

  /** A row is given up at its first write that is not acknowledged. */
  private void live(RandomGenerator random) {
    String row = "s" + nextSerial();
    List<Write> writes = new ArrayList<>();
    for (int left = random.nextInt(2, 4); left > 0; left--) {
      boolean patch = !writes.isEmpty() && random.nextBoolean();
      boolean own = random.nextInt(4) < (patch ? 1 : 3);
      Duration ttl = own ? LIFETIMES.get(random.nextInt(LIFETIMES.size())) : null;
      WriteOptions options = ttl == null ? WriteOptions.NONE : WriteOptions.NONE.ttl(ttl);
      Json body = Json.from(Map.of("serial", nextSerial()));
      Optional<Written> written =
          journal()
              .write(
                  Journal.Intent.put(Version.cell(row, COLUMN), body),
                  () ->
                      patch
                          ? datastore().patch(row, COLUMN, body, options)
                          : datastore().put(row, COLUMN, body, options));
      if (written.isEmpty()) {
        return;
      }
      writes.add(new Write(written.get().version(), written.get().position(), patch, ttl));
    }
    rows.put(row, writes);
    for (int i = 0; i < 2; i++) {
      ActiveFault.pause(Duration.ofMillis(random.nextInt(2_500)));
      read(row);
    }
  }

  private void read(String row) {
    long from = clock(row);
    List<Long> latest = datastore().get(row, COLUMN).stream().map(Cell::version).toList();
    List<Long> history = datastore().history(row, COLUMN).stream().map(Cell::version).toList();
    Reading reading = new Reading(from, clock(row), latest, history);
    journal().note(row + " " + reading);
    journal().report(Lifetimes.check(rows.get(row), reading));
    readings.incrementAndGet();
  }

  /** The time on the row's shard, as the position of a write to another column. */
  private long clock(String row) {
    return datastore().put(row, "clock", Json.NULL).position();
  }
}
