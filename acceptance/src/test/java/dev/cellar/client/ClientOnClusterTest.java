package dev.cellar.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The client against real nodes, which only this module can start beside it. */
class ClientOnClusterTest {
  private static final Json ONE = Json.parse("1");
  private static final WriteOptions NONE = WriteOptions.NONE;

  @AutoClose private static LocalCluster cluster;
  @AutoClose private static CellarClient client;
  private static Datastore cells;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(2);
    client = CellarClient.connect(cluster.url());
    client.createDatastore("cells", DatastoreOptions.NONE.partitions(4).shardKeyDelimiter("#"));
    cells = client.datastore("cells");
  }

  @Test
  void aCellsLife() {
    Written first = cells.put("life", "c", Json.parse("{\"a\":1.10}"), NONE.ifAbsent());
    Cell stored = cells.get("life", "c").orElseThrow();
    assertThat(stored.position()).isEqualTo(first.position());
    assertThatThrownBy(() -> cells.put("life", "c", ONE, NONE.ifAbsent()))
        .isInstanceOf(PreconditionFailedException.class);

    cells.patch(
        "life", "c", Json.parse("{\"b\":9007199254740993}"), NONE.ifMatch(first.position()));
    assertThat(cells.get("life", "c").orElseThrow().body().text())
        .isEqualTo("{\"a\":1.10,\"b\":9007199254740993}");
    assertThat(cells.get("life", "c", ReadOptions.LATEST.version(1))).contains(stored);
    assertThat(cells.get("life", "c", ReadOptions.LATEST.asOf(stored.time()))).contains(stored);

    cells.delete("life", "c", NONE.ifPresent());
    assertThat(cells.get("life", "c")).isEmpty();
    assertThatThrownBy(() -> cells.delete("life", "c")).isInstanceOf(NotFoundException.class);
    assertThat(cells.history("life", "c", ScanOptions.ALL.pageSize(2)).stream())
        .map(cell -> cell.version() + (cell.deleted() ? " deleted" : ""))
        .containsExactly("3 deleted", "2", "1");
  }

  @Test
  void anIdempotencyKeyMeansTheSameAloneAndInABatch() {
    WriteOptions once = NONE.idempotencyKey("key 1").ifAbsent().ttl(Duration.ofHours(1));
    Written first = cells.put("once", "c", ONE, once);
    assertThat(cells.batch(List.of(Operation.put("once", "c", ONE, once))).getFirst().written())
        .isEqualTo(new Written(first.version(), first.position(), true));
    assertThatThrownBy(() -> cells.put("once", "c", Json.NULL, once))
        .isInstanceOf(ConflictException.class);
    assertThat(cells.row("once").stream().toList().getFirst().expires()).isNotNull();
  }

  @Test
  void everyReadGivesATransactionsVersionsItsTime() {
    client.createDatastore("timed", DatastoreOptions.NONE.partitions(4));
    Datastore timed = client.datastore("timed");
    List<String> rows = List.of("a", "b", "c", "d", "e");
    Instant time =
        client
            .transact(rows.stream().map(row -> Operation.put(row, "c", ONE).in("timed")).toList())
            .time();

    List<Instant> times = new ArrayList<>();
    for (String row : rows) {
      times.add(timed.get(row, "c").orElseThrow().time());
      times.add(timed.batch(List.of(Operation.get(row, "c"))).getFirst().cell().get().time());
      timed.history(row, "c").forEach(cell -> times.add(cell.time()));
    }
    timed.scan().forEach(cell -> times.add(cell.time()));
    for (ChangePage page : timed.changes().readAll(From.START)) {
      page.changes().forEach(change -> times.add(change.time()));
    }
    assertThat(times).hasSize(5 * rows.size()).containsOnly(time);
  }

  @Test
  void aTransactionSpansDatastoresAndQueuesAndAppliesOnce() {
    client.createDatastore("ledger", DatastoreOptions.NONE.partitions(2));
    client.queue("receipts").create(GroupOptions.NONE.partitions(1));
    cells.put("payer", "c", Json.parse("{\"n\":5}"));
    List<TransactionStep> payment =
        List.of(
            Operation.update("payee", "c", Update.of().incr("n", 4)).returningBody().in("ledger"),
            Operation.update("payer", "c", Update.of().incr("n", -4))
                .where(Where.gte("n", 4))
                .in("cells"),
            Operation.get("payer", "c").in("cells"),
            Operation.check("frozen", "c", NONE.ifAbsent()).in("cells"),
            TransactionStep.send("receipts", "payer", ONE));

    TransactionResult paid = client.transact(payment, "payment 1");
    assertThat(paid.repeated()).isFalse();
    assertThat(paid.results().get(0).body()).contains(Json.parse("{\"n\":4}"));
    assertThat(paid.results().get(2).cell().map(Cell::body)).contains(Json.parse("{\"n\":1}"));
    assertThat(client.transact(payment, "payment 1").repeated()).isTrue();
    assertThatThrownBy(() -> client.transact(payment))
        .isInstanceOfSatisfying(
            PreconditionFailedException.class, e -> assertThat(e.index()).hasValue(1));

    assertThat(client.datastore("ledger").history("payee", "c").stream()).hasSize(1);
    assertThat(client.queue("receipts").poll(10, Duration.ofSeconds(20)).orElseThrow().changes())
        .extracting(Change::id)
        .containsExactly(paid.results().get(4).messageId());
  }

  @Test
  void aTransactionsFunctionNeverSeesHalfOfAnother() {
    client.transact(tx -> tx.put("cells", "left", "c", ONE).put("cells", "right", "c", ONE));
    List<String> seen = new ArrayList<>();
    client.transact(tx -> {
      Json left = tx.get("cells", "left", "c").orElseThrow();
      if (left.equals(ONE)) {
        client.transact(
            other -> other.put("cells", "left", "c", Json.NULL).delete("cells", "right", "c"));
      }
      seen.add(left + " " + tx.get("cells", "right", "c").isPresent());
    });
    assertThat(seen).containsExactly("null false");
  }

  /** Each goes on until all have had their share, so a caller that starved would time out. */
  @ParameterizedTest(name = "{0} clients")
  @ValueSource(ints = {1, 16})
  void sixteenCallersOnTwoHotAccountsAllMakeProgress(int clients) {
    List<String> accounts = List.of("hot " + clients, "hotter " + clients);
    List<CellarClient> doors =
        Stream.generate(() -> CellarClient.connect(cluster.url())).limit(clients).toList();
    AtomicIntegerArray paid = new AtomicIntegerArray(16);
    AtomicBoolean failed = new AtomicBoolean();
    IntConsumer caller =
        number -> {
          List<String> rows = number % 2 == 0 ? accounts : accounts.reversed();
          while (!failed.get() && IntStream.range(0, 16).anyMatch(i -> paid.get(i) < 2)) {
            doors
                .get(number % clients)
                .transact(tx -> {
                  int from =
                      tx.get("cells", rows.getFirst(), "c").map(it -> it.as(int.class)).orElse(0);
                  int to =
                      tx.get("cells", rows.getLast(), "c").map(it -> it.as(int.class)).orElse(0);
                  assertThat(from + to).isZero();
                  tx.put("cells", rows.getFirst(), "c", Json.from(from - 1));
                  tx.put("cells", rows.getLast(), "c", Json.from(to + 1));
                });
            paid.incrementAndGet(number);
          }
        };
    try {
      IntStream.range(0, 16)
          .mapToObj(i ->
              CompletableFuture.runAsync(() -> caller.accept(i), Thread.ofPlatform()::start)
                  .whenComplete((_, failure) -> failed.compareAndSet(false, failure != null)))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      doors.forEach(CellarClient::close);
    }
    assertThat(cells.get(accounts.getFirst(), "c").orElseThrow().version())
        .isEqualTo(IntStream.range(0, 16).map(paid::get).sum());
  }

  @Test
  void everyGetGivesTheExpiry() {
    long position = cells.put("brief", "c", ONE, NONE.ttl(Duration.ofHours(1))).position();
    Cell listed = cells.row("brief").stream().toList().getFirst();

    assertThat(listed.position()).isEqualTo(position);
    assertThat(listed.expires()).isAfter(listed.time());
    assertThat(cells.get("brief", "c")).contains(listed);
    assertThat(cells.get("brief", "c", ReadOptions.LATEST.version(listed.version())))
        .contains(listed);
    assertThat(cells.async().get("brief", "c").join()).contains(listed);
    assertThat(cells.batch(List.of(Operation.get("brief", "c"))).getFirst().cell())
        .contains(listed);
    assertThat(
            CommandResult.cellar("get", "cells", "brief", "c", "--json", "--url", cluster.url())
                .ok()
                .out())
        .contains("\"expires\":\"" + listed.expires());
  }

  @Test
  void awkwardKeysMeanTheSameAloneAndInABatch() {
    List<String> keys =
        List.of(
            ".",
            "..",
            "a/b",
            "a%2Fb",
            "a+b",
            "a b",
            "a ",
            "A",
            "a",
            "?;&=",
            "\"\\",
            "*",
            "\0\n",
            "\u00e9",
            "e\u0301",
            "😀",
            "history",
            "é".repeat(512));
    keys.forEach(key -> cells.put(key, key, Json.from(key)));
    assertThat(cells.batch(keys.stream().map(key -> Operation.get(key, key)).toList()))
        .map(result -> result.cell().orElseThrow().body().as(String.class))
        .isEqualTo(keys);
    assertThat(keys)
        .allSatisfy(
            key -> assertThat(cells.row(key).stream()).map(Cell::column).containsExactly(key));
  }

  @Test
  void everyValidJsonTextComesBackByteForByteWhenCallsShareRequests() throws IOException {
    List<Json> bodies = new ArrayList<>();
    try (Stream<Path> files = Files.list(Folders.sharedData("conformance/json-valid"))) {
      for (Path file : files.filter(path -> path.toString().endsWith(".json")).toList()) {
        bodies.add(Json.parse(Files.readAllBytes(file)));
      }
    }
    AsyncDatastore async = cells.async();
    List<Integer> indexes = IntStream.range(0, bodies.size()).boxed().toList();
    indexes.stream()
        .map(i -> async.put("json" + i, "c", bodies.get(i)))
        .toList()
        .forEach(CompletableFuture::join);
    assertThat(indexes.stream().map(i -> async.get("json" + i, "c")).toList())
        .map(cell -> cell.join().orElseThrow().body())
        .isNotEmpty()
        .isEqualTo(bodies);
  }

  @Test
  void anAtomicBatchIsAllOrNothing() {
    Operation debit = Operation.put("user#a", "c", ONE);
    assertThatThrownBy(() ->
            cells.atomically(List.of(debit, Operation.put("user#b", "c", ONE, NONE.ifPresent()))))
        .isInstanceOfSatisfying(
            PreconditionFailedException.class, e -> assertThat(e.index()).hasValue(1));
    assertThat(cells.get("user#a", "c")).isEmpty();

    List<Result> results = cells.atomically(List.of(debit, Operation.get("user#b", "c")));
    assertThat(results.get(0).written().version()).isEqualTo(1);
    assertThat(results.get(1).cell()).isEmpty();
  }

  @Test
  void updatesAreGuardedAndGiveBackTheBody() {
    Update sell = Update.of().incr("seats", -1).append("buyers", "ada");
    cells.put("show#1", "c", Json.parse("{\"price\":1.10,\"seats\":2}"));
    // The longer condition does not fit in a URL.
    Where open = Where.gt("seats", 0);
    Where wordy = open.and(Where.ne("note", "\u00e9".repeat(5000)));
    Operation sale = Operation.update("show#1", "c", sell).returningBody();
    assertThat(cells.run(sale.where(open)).body().orElseThrow().text())
        .isEqualTo("{\"price\":1.10,\"seats\":1,\"buyers\":[\"ada\"]}");
    assertThat(cells.async().run(sale.where(wordy)).join().body().orElseThrow().text())
        .contains("\"seats\":0");
    for (Where where : List.of(open, wordy)) {
      assertThatThrownBy(() -> cells.run(sale.where(where)))
          .isInstanceOf(PreconditionFailedException.class);
    }
    assertThatThrownBy(() -> cells.update("show#1", "c", Update.of().remove("absent")))
        .isInstanceOf(ConflictException.class);

    Operation receipt = Operation.put("show#2", "c", ONE);
    assertThatThrownBy(
            () -> cells.atomically(List.of(receipt, Operation.check("show#1", "c", open))))
        .isInstanceOfSatisfying(
            PreconditionFailedException.class, e -> assertThat(e.index()).hasValue(1));
    List<Operation> guarded =
        List.of(
            Operation.check("show#1", "c", Where.not(open)),
            Operation.check("show#2", "c", NONE.ifAbsent()),
            receipt);
    assertThat(cells.atomically(guarded).getLast().written().version()).isOne();
  }

  @Test
  void concurrentUpdatesAndModificationsAddUp() {
    AsyncDatastore async = cells.async();
    List<CompletableFuture<Written>> writes = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      writes.add(async.update("sum", "updated", Update.of().incr("n", new BigDecimal("0.1"))));
      writes.add(
          async.modify(
              "sum", "modified", old -> Json.from(old.map(n -> n.as(int.class)).orElse(0) + 1)));
    }
    writes.forEach(CompletableFuture::join);
    assertThat(cells.rowDescending("sum", ScanOptions.ALL.pageSize(1)).stream())
        .map(cell -> cell.body().text())
        .containsExactly("{\"n\":0.8}", "8");
  }

  @Test
  void cellsAreFoundAndSummed() {
    for (int i = 1; i <= 6; i++) {
      String trip = "{\"city\":\"%s\",\"fare\":%d.10}".formatted(i % 2 == 0 ? "Oslo" : "Pune", i);
      cells.put("trip" + i + "#", "BASE", Json.parse(trip));
    }
    Where dear = Where.range("fare", 2, 100).and(Where.in("city", List.of("Oslo", "Pune")));
    Find top = Find.where(dear).select("fare").orderBy("fare").descending(true).pageSize(2);
    assertThat(cells.find(top).stream())
        .map(cell -> cell.body().text())
        .containsExactly(
            "{\"fare\":6.10}",
            "{\"fare\":5.10}",
            "{\"fare\":4.10}",
            "{\"fare\":3.10}",
            "{\"fare\":2.10}");
    assertThat(cells.find(Find.ALL.shardKey("trip3")).stream())
        .map(Cell::row)
        .containsExactly("trip3#");
    assertThat(cells.async().explain(top).join())
        .matches(plan -> plan.index() == null && plan.sorts());
    assertThat(cells.count(dear)).isEqualTo(5).isEqualTo(cells.async().count(dear).join());

    Aggregate byCity = Aggregate.where(dear).groupBy("city").count("trips").sum("revenue", "fare");
    assertThat(cells.explain(byCity).reads()).isEqualTo("all");
    assertThat(
            cells.aggregate(Aggregate.ALL.count("tips", "tip")).groups().getFirst().count("tips"))
        .isZero();
    Totals totals = cells.aggregate(byCity);
    assertThat(totals.groups())
        .map(it ->
            it.key()
                + " "
                + it.count("trips")
                + " "
                + it.decimal("revenue").orElseThrow().stripTrailingZeros())
        .containsExactly("{city=\"Oslo\"} 3 12.3", "{city=\"Pune\"} 2 8.2");
    cells.delete("trip6#", "BASE");
    assertThat(cells.aggregate(byCity.asOf(totals.asOf()))).isEqualTo(totals);
  }

  @Test
  void pagesReadAheadOrCompressedAreTheSame() {
    client.createDatastore("paged", DatastoreOptions.NONE.partitions(2));
    List<String> rows = IntStream.range(0, 500).mapToObj(i -> "row" + i).toList();
    client
        .datastore("paged")
        .batch(rows.stream().map(row -> Operation.put(row, "c", ONE)).toList());
    try (CellarClient far = CellarClient.builder(cluster.url()).compression(true).build()) {
      Datastore paged = far.datastore("paged");
      assertThat(paged.scan(ScanOptions.ALL.pageSize(100)).stream())
          .map(Cell::row)
          .containsExactlyInAnyOrderElementsOf(rows);
      assertThat(
              paged.changes().readAll(From.START).stream().flatMap(page -> page.changes().stream()))
          .map(Change::row)
          .containsExactlyInAnyOrderElementsOf(rows);
    }
  }

  @Test
  void datastoresAreManaged() {
    DatastoreOptions ordered = DatastoreOptions.NONE.partitioning("range").keepVersions(5);
    assertThat(client.createDatastore("ordered", ordered).partitioning()).isEqualTo("range");
    assertThatThrownBy(() -> client.createDatastore("ordered"))
        .isInstanceOf(ConflictException.class);
    assertThat(client.updateDatastore("ordered", DatastoreOptions.NONE.ttl("7d")).ttl())
        .isEqualTo("7d");
    assertThat(client.listDatastores().stream())
        .map(DatastoreInfo::name)
        .contains("cells", "ordered");

    Datastore store = client.datastore("ordered");
    store.batch(
        Stream.of("d", "b", "a+", "a", "c").map(row -> Operation.put(row, "c", ONE)).toList());
    assertThat(store.scan(ScanOptions.ALL.from("a+").to("d").pageSize(2)).stream())
        .map(Cell::row)
        .containsExactly("a+", "b", "c");

    client.dropDatastore("ordered");
    assertThatThrownBy(() -> client.describeDatastore("ordered"))
        .isInstanceOf(NotFoundException.class);
    assertThatThrownBy(() -> client.datastore("never").get("r", "c"))
        .isInstanceOfSatisfying(
            NotFoundException.class, e -> assertThat(e.code()).isEqualTo("datastore-not-found"));
    assertThat(client.status().shards()).hasSize(2);
  }

  @Test
  void eachWriteIsAppliedOnceWhileANodeRestarts() {
    AtomicInteger done = new AtomicInteger();
    CompletableFuture<Void> restart = new CompletableFuture<>();
    List<CompletableFuture<Void>> writers = new ArrayList<>();
    for (int i = 0; i < 16; i++) {
      String row = "counter" + i;
      Runnable writer =
          () -> {
            for (long version = 1; !restart.isDone(); version++) {
              assertThat(cells.put(row, "c", ONE).version()).isEqualTo(version);
              done.incrementAndGet();
            }
          };
      writers.add(CompletableFuture.runAsync(writer, Thread::startVirtualThread));
    }
    try {
      LocalCluster.eventually().until(() -> done.get() > 200);
      cluster.restart(cluster.addresses().getLast());
    } finally {
      restart.complete(null);
    }
    writers.forEach(CompletableFuture::join);
    cluster.awaitHealthy(2);
  }
}
