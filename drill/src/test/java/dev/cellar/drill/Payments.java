package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.ReadOptions;
import dev.cellar.client.Result;
import dev.cellar.client.ScanOptions;
import dev.cellar.client.Transaction;
import dev.cellar.client.TransactionResult;
import dev.cellar.client.TransactionStep;
import dev.cellar.client.WriteOptions;
import dev.cellar.drill.Atomicity.Account;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Serializability;
import dev.cellar.history.TransactionCall;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Moves money by transactions, among accounts in two datastores and on every shard. Each payment
 * also reads an account that it does not write. All accounts begin at 0, and money stays in its
 * bank, so each bank always totals 0.
 *
 * <p>A payment is refused if one of its accounts changes meanwhile, and on a slow cluster nearly
 * all payments in a shared bank are. So the payers of only one bank contend. Each other has one at
 * a time.
 */
final class Payments extends DatastoreExercise {
  static final String NAME = "riders";
  private static final String OTHER = "drivers";
  static final List<String> DATASTORES = List.of(NAME, OTHER);

  /** A row begins with its datastore's name, so that its cell's name says where it is. */
  private static final List<List<String>> BANKS =
      IntStream.range(0, 25)
          .mapToObj(bank ->
              DATASTORES.stream()
                  .flatMap(name -> IntStream.range(0, 4).mapToObj(i -> name + "-" + bank + "-" + i))
                  .toList())
          .toList();

  private static final List<String> SHARED = BANKS.getFirst();

  /** The banks that have no payer. It is a stack, so that few banks have most payments. */
  private final Deque<List<String>> idle =
      new ConcurrentLinkedDeque<>(BANKS.subList(1, BANKS.size()));

  private volatile List<String> busy = SHARED;

  private final Queue<TransactionCall> calls = new ConcurrentLinkedQueue<>();

  /** Reads of all of a bank's accounts. */
  private final Queue<List<Version>> audits = new ConcurrentLinkedQueue<>();

  private final Map<List<String>, Instant> lastCommits = new ConcurrentHashMap<>();

  /** What one run of a function has read and written. Neither has version numbers. */
  private record Run(long start, List<Version> reads, List<Version> writes) {
    Run() {
      this(System.nanoTime(), new ArrayList<>(), new ArrayList<>());
    }
  }

  Payments() {
    super(NAME, FEW_PARTITIONS);
  }

  /** Gives each read the number of the version that has its value, where it had none. */
  private static TransactionCall numbered(
      TransactionCall call, Map<Version, Version> storedByValue) {
    List<Version> reads =
        call.reads().stream().map(it -> storedByValue.getOrDefault(it, it)).toList();
    return new TransactionCall(
        reads, call.writes(), call.start(), call.end(), call.ending(), call.strict());
  }

  @Override
  void create(CellarClient client) {
    super.create(client);
    client.createDatastore(OTHER, FEW_PARTITIONS);
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(3, 4, this::payByFunction);
    pacer.repeat(3, 4, this::payByList);
    pacer.repeat(25, BANKS.size() - 1, this::payAlone);
    pacer.repeat(4, 4, random -> audit(doors().any(random), watched(random)));
    pacer.repeat(3, 4, this::auditThePast);
    pacer.repeat(4, 4, this::getSome);
  }

  @Override
  long acknowledged() {
    return calls.stream().filter(it -> it.ending() == Ending.OK && !it.writes().isEmpty()).count();
  }

  @Override
  List<Violation> coverage() {
    List<Violation> found = new ArrayList<>(Violation.unlessEnough("audits", audits.size()));
    found.addAll(
        Violation.unlessEnough("snapshots", calls.stream().filter(it -> !it.strict()).count()));
    return found;
  }

  @Override
  List<Violation> check() {
    BANKS.forEach(bank -> audit(client(), bank));
    List<Cell> cells =
        BANKS.stream()
            .flatMap(List::stream)
            .flatMap(row -> home(client(), row).history(row, COLUMN).stream())
            .toList();
    List<Version> stored = cells.stream().map(Versions::of).toList();
    stored.forEach(journal()::note);
    Map<Version, Version> byValue = new HashMap<>();
    stored.forEach(it -> byValue.put(new Version(it.cell(), 0, it.value()), it));
    List<TransactionCall> history =
        Stream.concat(
                calls.stream().map(call -> numbered(call, byValue)),
                journal().calls().stream().map(TransactionCall::of))
            .toList();
    List<Violation> found = new ArrayList<>(Serializability.check(history, stored));
    found.addAll(Atomicity.check(audits, stored));
    found.addAll(checkTimes(cells));
    return found;
  }

  /** If a payment's halves differ in time, a snapshot between them shows only one. */
  private static List<Violation> checkTimes(List<Cell> stored) {
    Map<Long, Instant> times = new HashMap<>();
    List<Violation> found = new ArrayList<>();
    for (Cell half : stored) {
      long transfer = Account.of(Versions.of(half)).transfer();
      Instant other = times.putIfAbsent(transfer, half.time());
      if (other != null && !other.equals(half.time())) {
        found.add(
            Violation.of(
                Check.ATOMIC,
                "the halves of payment %d have the times %s and %s",
                transfer,
                other,
                half.time()));
      }
    }
    return found;
  }

  @Override
  public String summary() {
    return "%s and %s: %d transactions acknowledged, %d failed, %d unknown; %d audits"
        .formatted(
            NAME,
            OTHER,
            acknowledged(),
            ended(Ending.FAILED),
            ended(Ending.UNKNOWN),
            audits.size());
  }

  /** Every run counts as a read, also one that is dropped, since none may see a false state. */
  private void payByFunction(RandomGenerator random) {
    List<String> rows = pick(SHARED, random);
    long amount = random.nextInt(1, 100);
    List<Run> runs = new ArrayList<>();
    Ending ending = Ending.OK;
    try {
      doors()
          .any(random)
          .transact(tx -> {
            runs.add(new Run());
            pay(tx, rows, amount, runs.getLast());
          });
    } catch (RuntimeException e) {
      journal().failure(e);
      ending = Journal.endingOf(e, false);
    }
    long end = System.nanoTime();
    for (Run run : runs) {
      boolean last = run.equals(runs.getLast());
      if (!run.writes.isEmpty()) {
        add(
            TransactionCall.of(
                run.reads, run.writes, run.start, end, last ? ending : Ending.FAILED));
      }
      add(TransactionCall.of(run.reads, List.of(), run.start, end, Ending.OK));
    }
  }

  private void pay(Transaction tx, List<String> rows, long amount, Run run) {
    for (String row : rows) {
      String value = tx.get(datastoreOf(row), row, COLUMN).map(Json::text).orElse(null);
      run.reads.add(new Version(cell(row), 0, value));
    }
    run.writes.addAll(payment(run.reads, amount));
    for (int i = 0; i < run.writes.size(); i++) {
      tx.put(datastoreOf(rows.get(i)), rows.get(i), COLUMN, Json.parse(run.writes.get(i).value()));
    }
  }

  /** Reads each account alone, so that only the transaction's conditions make it right. */
  private void payByList(RandomGenerator random) {
    CellarClient door = doors().any(random);
    List<String> rows = pick(SHARED, random);
    commit(door, SHARED, rows, rows.stream().map(row -> get(door, row)).toList(), random);
  }

  /** Only a payment of unknown outcome can get in its way. */
  private void payAlone(RandomGenerator random) {
    List<String> bank = idle.pop();
    try {
      busy = bank;
      CellarClient door = doors().any(random);
      List<String> rows = pick(bank, random);
      commit(door, bank, rows, readTogether(door, rows), random);
    } finally {
      idle.push(bank);
    }
  }

  private void commit(
      CellarClient door,
      List<String> bank,
      List<String> rows,
      List<Optional<Cell>> cells,
      RandomGenerator random) {
    List<Version> reads = versions(rows, cells);
    List<Version> writes = payment(reads, random.nextInt(1, 100));
    List<TransactionStep> steps = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      String row = rows.get(i);
      WriteOptions asRead =
          cells
              .get(i)
              .map(it -> WriteOptions.NONE.ifMatch(it.position()))
              .orElse(WriteOptions.NONE.ifAbsent());
      Operation operation =
          i < writes.size()
              ? Operation.put(row, COLUMN, Json.parse(writes.get(i).value()), asRead)
              : Operation.check(row, COLUMN, asRead);
      steps.add(operation.in(datastoreOf(row)));
    }
    long start = System.nanoTime();
    try {
      TransactionResult done = door.transact(steps);
      List<Version> told =
          IntStream.range(0, writes.size())
              .mapToObj(i ->
                  new Version(
                      writes.get(i).cell(),
                      done.results().get(i).written().version(),
                      writes.get(i).value()))
              .toList();
      add(TransactionCall.of(reads, told, start, System.nanoTime(), Ending.OK));
      lastCommits.put(bank, done.time());
    } catch (RuntimeException e) {
      journal().failure(e);
      add(TransactionCall.of(reads, writes, start, System.nanoTime(), Journal.endingOf(e, false)));
    }
  }

  /** New bodies for the first two accounts. */
  private List<Version> payment(List<Version> accounts, long amount) {
    long transfer = nextSerial();
    return IntStream.range(0, 2)
        .mapToObj(i -> {
          Version old = accounts.get(i);
          long balance = old.value() == null ? 0 : Account.of(old).balance();
          Account next = new Account(transfer, balance + (i == 0 ? -amount : amount));
          return new Version(old.cell(), 0, Json.from(next).text());
        })
        .toList();
  }

  private void audit(CellarClient door, List<String> bank) {
    audits.add(versions(bank, readTogether(door, bank)));
  }

  private List<Optional<Cell>> readTogether(CellarClient door, List<String> rows) {
    long start = System.nanoTime();
    List<Optional<Cell>> cells =
        door
            .transact(
                rows.stream().map(row -> Operation.get(row, COLUMN).in(datastoreOf(row))).toList())
            .results()
            .stream()
            .map(Result::cell)
            .toList();
    add(TransactionCall.of(versions(rows, cells), List.of(), start, System.nanoTime(), Ending.OK));
    return cells;
  }

  /** A bank in which a payment is likely to be under way. */
  private List<String> watched(RandomGenerator random) {
    return random.nextInt(3) == 0 ? SHARED : busy;
  }

  /**
   * Scans one datastore and gets from the other. The time is at or shortly before a commit's, or
   * that of a version just read, whose other half may not be applied yet.
   */
  private void auditThePast(RandomGenerator random) {
    CellarClient door = doors().any(random);
    List<String> bank = watched(random);
    Instant commit =
        random.nextBoolean()
            ? lastCommits.get(bank)
            : get(door, pick(bank, random).getFirst()).map(Cell::time).orElse(null);
    if (commit == null) {
      return;
    }
    Instant time =
        commit.minus(random.nextInt(random.nextBoolean() ? 2 : 300_000), ChronoUnit.MICROS);
    Map<String, Cell> scanned = new HashMap<>();
    door.datastore(NAME)
        .scan(ScanOptions.ALL.asOf(time))
        .forEach(cell -> scanned.put(cell.row(), cell));
    List<Optional<Cell>> cells =
        bank.stream()
            .map(row ->
                datastoreOf(row).equals(NAME)
                    ? Optional.ofNullable(scanned.get(row))
                    : home(door, row).get(row, COLUMN, ReadOptions.LATEST.asOf(time)))
            .toList();
    List<Version> reads = versions(bank, cells);
    add(TransactionCall.snapshot(reads));
    audits.add(reads);
  }

  /**
   * A plain get that has seen one half of a payment must be followed by none that misses the other.
   */
  private void getSome(RandomGenerator random) {
    CellarClient door = doors().any(random);
    pick(watched(random), random).forEach(row -> get(door, row));
  }

  private Optional<Cell> get(CellarClient door, String row) {
    long start = System.nanoTime();
    Optional<Cell> cell = home(door, row).get(row, COLUMN);
    journal().read(start, cell(row), cell);
    return cell;
  }

  private void add(TransactionCall call) {
    calls.add(call);
    journal().note(call);
  }

  private long ended(Ending ending) {
    return calls.stream().filter(call -> call.ending() == ending).count();
  }

  /** A payer, a payee and a witness. */
  private static List<String> pick(List<String> bank, RandomGenerator random) {
    List<String> rows = new ArrayList<>(bank);
    Collections.shuffle(rows, random);
    return rows.subList(0, 3);
  }

  private static List<Version> versions(List<String> rows, List<Optional<Cell>> cells) {
    return IntStream.range(0, rows.size())
        .mapToObj(
            i -> cells.get(i).map(Versions::of).orElse(new Version(cell(rows.get(i)), 0, null)))
        .toList();
  }

  private static Datastore home(CellarClient door, String row) {
    return door.datastore(datastoreOf(row));
  }

  private static String datastoreOf(String row) {
    return row.substring(0, row.indexOf('-'));
  }

  private static String cell(String row) {
    return Version.cell(row, COLUMN);
  }
}
