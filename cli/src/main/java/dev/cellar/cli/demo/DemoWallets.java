package dev.cellar.cli.demo;

import dev.cellar.cli.CommandException;
import dev.cellar.client.CellarClient;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.Result;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;

/** Wallets on every shard, between which transactions move money. */
final class DemoWallets {
  static final int COUNT = 100;

  private static final String DATASTORE = "wallets";
  private static final int OPENING_BALANCE = 100;
  private static final int LEAST_PAYMENTS = 100;

  private record Wallet(int balance, int payments) {}

  private final CellarClient client;
  private final SplittableRandom random = new SplittableRandom(1);
  private int payments;

  DemoWallets(CellarClient client) {
    this.client = client;
  }

  void open() {
    client.createDatastore(DATASTORE);
    Json wallet = Json.from(new Wallet(OPENING_BALANCE, 0));
    client
        .datastore(DATASTORE)
        .batch(
            IntStream.range(0, COUNT).mapToObj(i -> Operation.put(row(i), "BASE", wallet)).toList())
        .forEach(Result::written);
    pay();
  }

  /** Makes one payment after another, from before {@code event} until after it. */
  void payDuring(Runnable event) {
    AtomicBoolean over = new AtomicBoolean();
    CompletableFuture<Boolean> underWay = new CompletableFuture<>();
    CompletableFuture<Void> paying =
        CompletableFuture.runAsync(
            () -> {
              do {
                pay();
                if (payments >= LEAST_PAYMENTS / 2) {
                  underWay.complete(true);
                }
              } while (!over.get() || payments < LEAST_PAYMENTS);
            },
            Thread::startVirtualThread);
    try {
      CompletableFuture.anyOf(underWay, paying).join();
      event.run();
    } finally {
      over.set(true);
    }
    paying.join();
  }

  int payments() {
    return payments;
  }

  /** The money in all the wallets, if it is what they began with and each payment was made once. */
  int verifyTotal() {
    List<Wallet> wallets =
        client.datastore(DATASTORE).scan().stream()
            .map(cell -> cell.body().as(Wallet.class))
            .toList();
    int total = wallets.stream().mapToInt(Wallet::balance).sum();
    int stored = wallets.stream().mapToInt(Wallet::payments).sum();
    if (total != COUNT * OPENING_BALANCE || stored != payments) {
      throw new CommandException(
          "the wallets hold %d and show %d of %d payments".formatted(total, stored, payments));
    }
    return total;
  }

  private void pay() {
    int from = random.nextInt(COUNT);
    List<String> rows = List.of(row(from), row((from + random.nextInt(1, COUNT)) % COUNT));
    client.transact(tx -> {
      List<Wallet> both =
          tx.getAll(DATASTORE, rows, "BASE").stream()
              .map(it -> it.orElseThrow().as(Wallet.class))
              .toList();
      Wallet payer = both.getFirst();
      Wallet payee = both.getLast();
      int amount = Math.ceilDiv(payer.balance, 10);
      tx.put(
          DATASTORE,
          rows.getFirst(),
          "BASE",
          Json.from(new Wallet(payer.balance - amount, payer.payments + 1)));
      tx.put(
          DATASTORE,
          rows.getLast(),
          "BASE",
          Json.from(new Wallet(payee.balance + amount, payee.payments)));
    });
    payments++;
  }

  private static String row(int number) {
    return "wallet-" + number;
  }
}
