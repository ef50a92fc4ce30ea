package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.CellarException;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.From;
import dev.cellar.client.Json;
import dev.cellar.client.Written;
import dev.cellar.history.Acknowledgements;
import dev.cellar.history.ClientCall;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Linearizability;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** What the exercises that work on a datastore of their own have in common. */
abstract class DatastoreExercise implements Exercise {
  static final String COLUMN = "BASE";

  /** Few, so that each split and move meets traffic. */
  static final DatastoreOptions FEW_PARTITIONS = DatastoreOptions.NONE.partitions(4);

  private final String name;
  private final DatastoreOptions options;
  private final AtomicLong serial = new AtomicLong();
  private CellarClient client;
  private DrillContext stage;
  private Journal journal;
  private Clients doors;
  private Pacer pacer;

  DatastoreExercise(String name, DatastoreOptions options) {
    this.name = name;
    this.options = options;
  }

  abstract void schedule(Pacer pacer);

  abstract List<Violation> check();

  /** What there has been too little of, besides acknowledged writes. */
  List<Violation> coverage() {
    return List.of();
  }

  void create(CellarClient client) {
    client.createDatastore(name, options);
  }

  long acknowledged() {
    return journal.count(ClientCall::acknowledged);
  }

  @Override
  public final void prepare(CellarClient client, DrillContext stage) {
    this.client = client;
    this.stage = stage;
    journal = new Journal(stage.folder().resolve(name + ".history"));
    create(client);
  }

  @Override
  public Optional<String> movable() {
    return Optional.of(name);
  }

  @Override
  public final void start() {
    doors = new Clients(client, stage);
    pacer = new Pacer(31 * stage.seed() + name.hashCode(), stage.shards(), journal::failure);
    schedule(pacer);
  }

  @Override
  public final boolean hasDoneEnough() {
    return shortfalls().isEmpty();
  }

  @Override
  public final void stop() {
    pacer.stop();
    doors.close();
  }

  @Override
  public final List<String> verify() {
    List<Violation> found = shortfalls();
    try {
      found.addAll(check());
    } catch (CellarException e) {
      found.add(Violation.of(Check.ERRORS, "the healed cluster could not be read: %s", e));
    }
    found.addAll(journal.reports());
    found.forEach(journal::note);
    journal.close();
    return Violation.report(name, found);
  }

  @Override
  public String summary() {
    return "%s: %d cells read, %d writes acknowledged, %d refused, %d failed, %d unknown"
        .formatted(
            name,
            reads(),
            acknowledged(),
            ended(Ending.REFUSED),
            ended(Ending.FAILED),
            ended(Ending.UNKNOWN));
  }

  final DrillContext stage() {
    return stage;
  }

  final CellarClient client() {
    return client;
  }

  /** A consumer group of the datastore, from its start. */
  final Consumption newGroup() {
    ConsumerGroup group = datastore().group("drill");
    group.create(From.START, Consumption.OPTIONS);
    return new Consumption(group, journal);
  }

  final Datastore datastore() {
    return client.datastore(name);
  }

  final Datastore anyDoor(RandomGenerator random) {
    return doors.any(random).datastore(name);
  }

  final Clients doors() {
    return doors;
  }

  final Journal journal() {
    return journal;
  }

  /** A number that makes a value unlike any other. */
  final long nextSerial() {
    return serial.incrementAndGet();
  }

  final long reads() {
    return journal.count(call -> !call.writes());
  }

  /** Puts a body, or deletes the cell where that is null. */
  final Optional<Written> write(Datastore through, String row, String column, @Nullable Json body) {
    String cell = Version.cell(row, column);
    return body == null
        ? journal.write(Journal.Intent.delete(cell), () -> through.delete(row, column))
        : journal.write(Journal.Intent.put(cell, body), () -> through.put(row, column, body));
  }

  /** All versions of all cells that any call named. */
  final List<Cell> finalCells() {
    List<Cell> stored = histories(datastore(), ClientCall.byCell(journal.calls()).keySet());
    stored.forEach(cell -> journal.note(Versions.of(cell) + " at " + cell.position()));
    return stored;
  }

  final List<Version> finalHistory() {
    return finalCells().stream().map(Versions::of).toList();
  }

  static List<Cell> histories(Datastore datastore, Collection<String> cells) {
    List<Cell> versions = new ArrayList<>();
    for (String cell : cells) {
      int slash = cell.indexOf('/');
      datastore.history(cell.substring(0, slash), cell.substring(slash + 1)).forEach(versions::add);
    }
    return versions;
  }

  /** What holds for every cell that has a leader. */
  final List<Violation> checkCells(List<Version> stored) {
    List<Violation> found = new ArrayList<>(Acknowledgements.check(journal.calls(), stored));
    found.addAll(Linearizability.check(journal.calls(), stored));
    return found;
  }

  private List<Violation> shortfalls() {
    List<Violation> found = new ArrayList<>(coverage());
    found.addAll(Violation.unlessEnough("acknowledged writes", acknowledged()));
    return found;
  }

  private long ended(Ending ending) {
    return journal.count(call -> call.ending() == ending);
  }
}
