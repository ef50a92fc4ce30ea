package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Result;
import dev.cellar.client.WriteOptions;
import dev.cellar.drill.Atomicity.Account;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Moves money within a shard key by atomic batches. Even banks keep their accounts in one row and
 * are read from SQL as that row. Odd ones have a row for each, and are read by an atomic batch.
 */
final class Transfers extends DatastoreExercise {
  static final String NAME = "banks";
  private static final int BANKS = 6;
  private static final int ACCOUNTS = 4;

  private final Queue<List<Version>> snapshots = new ConcurrentLinkedQueue<>();

  private record Place(String row, String column) {
    static Place of(int bank, int account) {
      return bank % 2 == 0
          ? new Place("b" + bank, "a" + account)
          : new Place("b" + bank + "|a" + account, COLUMN);
    }

    String cell() {
      return Version.cell(row, column);
    }
  }

  Transfers() {
    super(NAME, FEW_PARTITIONS.shardKeyDelimiter("|"));
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(8, 12, this::transfer);
  }

  @Override
  List<Violation> check() {
    IntStream.range(0, BANKS).forEach(this::read);
    List<Version> stored = finalHistory();
    List<Violation> found = checkCells(stored);
    found.addAll(Atomicity.check(snapshots, stored));
    return found;
  }

  private void transfer(RandomGenerator random) {
    int bank = random.nextInt(BANKS);
    Map<Place, Cell> accounts = read(bank);
    int from = random.nextInt(ACCOUNTS);
    int to = (from + random.nextInt(1, ACCOUNTS)) % ACCOUNTS;
    long amount = random.nextInt(1, 100);
    long transfer = nextSerial();
    List<Journal.Intent> intents = new ArrayList<>();
    List<Operation> puts = new ArrayList<>();
    for (int account : List.of(from, to)) {
      Place place = Place.of(bank, account);
      Cell old = accounts.get(place);
      long balance = old == null ? 0 : old.body().as(Account.class).balance();
      Json body = Json.from(new Account(transfer, balance + (account == from ? -amount : amount)));
      intents.add(
          Journal.Intent.compareAndSet(place.cell(), body, old == null ? 0 : old.version()));
      puts.add(
          Operation.put(
              place.row,
              place.column,
              body,
              old == null
                  ? WriteOptions.NONE.ifAbsent()
                  : WriteOptions.NONE.ifMatch(old.position())));
    }
    journal()
        .writeTogether(
            intents, () -> datastore().atomically(puts).stream().map(Result::written).toList());
  }

  private Map<Place, Cell> read(int bank) {
    List<Place> places =
        IntStream.range(0, ACCOUNTS).mapToObj(account -> Place.of(bank, account)).toList();
    long start = System.nanoTime();
    List<Cell> cells =
        bank % 2 == 0
            ? datastore().row(places.getFirst().row).stream().toList()
            : datastore()
                .atomically(places.stream().map(it -> Operation.get(it.row, it.column)).toList())
                .stream()
                .flatMap(result -> result.cell().stream())
                .toList();
    Map<Place, Cell> accounts =
        cells.stream()
            .collect(Collectors.toMap(cell -> new Place(cell.row(), cell.column()), cell -> cell));
    places.forEach(
        place -> journal().read(start, place.cell(), Optional.ofNullable(accounts.get(place))));
    snapshots.add(cells.stream().map(Versions::of).toList());
    return accounts;
  }
}
