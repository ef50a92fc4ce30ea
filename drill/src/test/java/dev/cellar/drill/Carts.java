package dev.cellar.drill;

import dev.cellar.client.Cell;
import dev.cellar.client.Datastore;
import dev.cellar.client.DatastoreOptions;
import dev.cellar.client.Json;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Leaderless carts with N=3, R=2 and W=2, whose items are put, removed and read through any node.
 */
final class Carts extends DatastoreExercise {
  static final String NAME = "carts";
  private static final List<String> ITEMS = List.of("soap", "oil", "mask");
  private static final int OPEN_CARTS = 4;

  /** A delete of unknown outcome excuses any later absence, so carts make way for new ones. */
  private static final int WRITES_A_CART = 40;

  private final AtomicInteger writes = new AtomicInteger();

  Carts() {
    super(NAME, DatastoreOptions.NONE.leaderless(3, 2, 2).partitions(16));
  }

  @Override
  public Optional<String> movable() {
    return Optional.empty();
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(10, 16, this::change);
    pacer.repeat(12, 16, random -> read(anyDoor(random), anyOpenCart(random)));
  }

  @Override
  List<Violation> coverage() {
    return Violation.unlessEnough("reads", reads());
  }

  @Override
  List<Violation> check() {
    IntStream.range(0, oldestOpenCart() + OPEN_CARTS)
        .forEach(cart -> read(datastore(), "c" + cart));
    return Quorums.check(journal().calls());
  }

  private void change(RandomGenerator random) {
    writes.incrementAndGet();
    write(
        anyDoor(random),
        anyOpenCart(random),
        ITEMS.get(random.nextInt(ITEMS.size())),
        random.nextInt(4) == 0 ? null : Json.from(nextSerial()));
  }

  private void read(Datastore through, String cart) {
    long start = System.nanoTime();
    Map<String, Cell> items =
        through.row(cart).stream().collect(Collectors.toMap(Cell::column, cell -> cell));
    ITEMS.forEach(item ->
        journal().read(start, Version.cell(cart, item), Optional.ofNullable(items.get(item))));
  }

  private String anyOpenCart(RandomGenerator random) {
    return "c" + (oldestOpenCart() + random.nextInt(OPEN_CARTS));
  }

  private int oldestOpenCart() {
    return writes.get() / WRITES_A_CART;
  }
}
