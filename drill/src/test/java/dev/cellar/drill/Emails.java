package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Index;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.UniqueViolationException;
import dev.cellar.history.Violation;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Rows that fight over a few values of a unique index. No moment may show a value twice. */
final class Emails extends DatastoreExercise {
  private static final String NAME = "emails";
  private static final int VALUES = 5;
  private static final List<String> ROWS = IntStream.range(0, 8).mapToObj(i -> "user" + i).toList();

  private final AtomicLong written = new AtomicLong();
  private final AtomicLong refused = new AtomicLong();
  private final AtomicLong audits = new AtomicLong();

  Emails() {
    super(NAME, FEW_PARTITIONS);
  }

  @Override
  void create(CellarClient client) {
    super.create(client);
    Index index = client.datastore(NAME).index("by-email");
    index.createUnique(IndexOptions.on(COLUMN, "email"));
    try {
      index.awaitReady(_ -> {});
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(3, 4, this::change);
    pacer.repeat(2, 4, random -> journal().report(audit(doors().any(random))));
  }

  @Override
  long acknowledged() {
    return written.get();
  }

  @Override
  List<Violation> coverage() {
    List<Violation> found = new ArrayList<>(Violation.unlessEnough("audits", audits.get()));
    found.addAll(Violation.unlessEnough("refused duplicates", refused.get()));
    return found;
  }

  /** Also fails, by throwing, if a fault has left a value locked. */
  @Override
  List<Violation> check() {
    List<Violation> found = audit(client());
    client()
        .transact(
            ROWS.stream()
                .map(row -> Operation.put(row, COLUMN, Json.parse("{}")).in(NAME))
                .toList());
    IntStream.range(0, VALUES).forEach(i -> datastore().put("last" + i, COLUMN, email(i)));
    return found;
  }

  @Override
  public String summary() {
    return "%s: %d writes acknowledged, %d refused as duplicates; %d audits"
        .formatted(NAME, written.get(), refused.get(), audits.get());
  }

  private void change(RandomGenerator random) {
    CellarClient door = doors().any(random);
    int row = random.nextInt(ROWS.size());
    Json body = email(random.nextInt(VALUES));
    Json none = Json.parse("{\"email\":null}");
    try {
      switch (random.nextInt(4)) {
        case 0 -> door.datastore(NAME).put(ROWS.get(row), COLUMN, body);
        case 1 -> door.datastore(NAME).patch(ROWS.get(row), COLUMN, body);
        case 2 -> door.datastore(NAME).put(ROWS.get(row), COLUMN, none);
        default ->
            door.transact(
                List.of(
                    Operation.put(ROWS.get(row), COLUMN, body).in(NAME),
                    Operation.put(ROWS.get((row + 1) % ROWS.size()), COLUMN, none).in(NAME)));
      }
      written.incrementAndGet();
    } catch (UniqueViolationException _) {
      refused.incrementAndGet();
    }
  }

  private List<Violation> audit(CellarClient door) {
    List<Cell> cells =
        door
            .transact(ROWS.stream().map(row -> Operation.get(row, COLUMN).in(NAME)).toList())
            .results()
            .stream()
            .flatMap(it -> it.cell().stream())
            .filter(it -> it.body().text().contains("@"))
            .toList();
    audits.incrementAndGet();
    return cells.stream().map(it -> it.body().text()).distinct().count() == cells.size()
        ? List.of()
        : List.of(Violation.of(Violation.Check.INDEX, "a unique value is in two of %s", cells));
  }

  private static Json email(int number) {
    return Json.parse("{\"email\":\"%d@example.com\"}".formatted(number));
  }
}
