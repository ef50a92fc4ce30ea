package dev.cellar.drill;

import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.client.OutcomeUnknownException;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Clients that write and read as fast as the cluster answers. Each has cells of its own, which are
 * checked as it goes and keep one version. So memory, disk and checking time do not grow with a
 * run.
 */
final class Flood extends DatastoreExercise {
  static final String NAME = "flood";
  private static final int CLIENTS = 128;
  private static final int ROWS_EACH = 8;
  private static final String PADDING = "x".repeat(200);

  private final Map<String, OwnedCell> cells = new ConcurrentHashMap<>();
  private final AtomicLong writes = new AtomicLong();
  private final AtomicLong gets = new AtomicLong();

  Flood() {
    super(NAME, DatastoreOptions.NONE.partitions(16).keepVersions(1));
  }

  @Override
  void schedule(Pacer pacer) {
    for (int client = 0; client < CLIENTS; client++) {
      String prefix = "c" + client + "-";
      pacer.repeatWithoutRest(random -> {
        String row = prefix + random.nextInt(ROWS_EACH);
        if (random.nextInt(4) == 0) {
          get(row);
        } else {
          put(row);
        }
      });
    }
  }

  @Override
  long acknowledged() {
    return writes.get();
  }

  /** Purging must have kept up, or catch up soon. */
  @Override
  List<Violation> check() {
    cells.keySet().forEach(this::get);
    return Violation.ifLasting(() ->
        cells.keySet().stream()
            .filter(row -> datastore().history(row, COLUMN).stream().limit(2).count() > 1)
            .limit(1)
            .map(row -> Violation.of(Check.PURGE, "%s still has old versions", row))
            .toList());
  }

  @Override
  public String summary() {
    return "%s: %s cells read, %s writes acknowledged".formatted(NAME, gets, writes);
  }

  private void put(String row) {
    Json body = Json.from(nextSerial() + PADDING);
    try {
      long version = datastore().put(row, COLUMN, body).version();
      journal().report(cell(row).acknowledged(version, body.text()));
      writes.incrementAndGet();
    } catch (OutcomeUnknownException e) {
      cell(row).unknown(body.text());
      throw e;
    }
  }

  private void get(String row) {
    Version seen = datastore().get(row, COLUMN).map(Versions::of).orElse(new Version(row, 0, null));
    journal().report(cell(row).read(seen.number(), seen.value()));
    gets.incrementAndGet();
  }

  private OwnedCell cell(String row) {
    return cells.computeIfAbsent(row, OwnedCell::new);
  }
}
