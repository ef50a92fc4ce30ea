package dev.cellar.client;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.testkit.LocalCluster;
import dev.cellar.testkit.Operator;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

class TriggerTest {
  private static final TriggerOptions QUIET = TriggerOptions.DEFAULT.listener((_, _) -> {});
  private static LocalCluster cluster;
  private static CellarClient client;

  private Datastore trips;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.unreplicated(1);
    client = CellarClient.connect(cluster.url());
  }

  @AfterAll
  static void stop() {
    client.close();
    cluster.close();
  }

  @BeforeEach
  void createTrips(TestInfo test) {
    String name = test.getTestMethod().orElseThrow().getName();
    cluster.create(name, "{\"partitions\":1}");
    trips = client.datastore(name);
  }

  @Test
  void aTriggersFilterAndPreviousBodiesOutlastARestore(@TempDir Path folder) {
    GroupOptions wanted =
        GroupOptions.NONE.where(Where.gt("fare", new BigDecimal("1.50"))).previous(true);
    trips.group("g").create(From.START, wanted.columns(List.of("BASE")));
    List.of(1, 2).forEach(fare -> trips.put("t", "BASE", Json.from(Map.of("fare", fare))));
    Operator operator = new Operator(cluster);
    operator.run("backup", folder.toString());
    client.dropDatastore(trips.name());
    operator.run("restore", folder.toString(), "--datastore", trips.name());

    assertThatThrownBy(() -> trips.trigger("g", "BASE", From.START, (_, _) -> {}))
        .isInstanceOf(ConflictException.class);
    List<String> seen = new CopyOnWriteArrayList<>();
    TriggerOptions options = TriggerOptions.DEFAULT.group(wanted.maxAttempts(3).paused(false));
    try (Trigger _ =
        trips.trigger(
            "g", "BASE", From.START, options, (it, _) -> seen.add(it.op() + " " + it.previous()))) {
      eventually().until(() -> !seen.isEmpty());
    }
    assertThat(seen).containsExactly("UPDATE {\"fare\":1}");
  }

  @Test
  void parksTheThirdOfTenAndDeliversTheRestInOrder() {
    List<String> rows = write(10);
    List<String> seen = new CopyOnWriteArrayList<>();
    TriggerOptions options = QUIET.group(GroupOptions.NONE.maxAttempts(2));
    try (Trigger _ =
        trips.trigger(
            "g",
            "BASE",
            From.START,
            options,
            (change, _) -> {
              if (change.row().equals("r2")) {
                throw new StackOverflowError("no fare");
              }
              seen.add(change.row());
            })) {
      eventually().until(() -> seen.size() == 9 && trips.group("g").describe().dead() == 1);
    }
    assertThat(seen).isEqualTo(rows.stream().filter(row -> !row.equals("r2")).toList());
    assertThat(trips.group("g").deadLetters())
        .singleElement()
        .satisfies(dead -> assertThat(dead.error()).contains("no fare"))
        .satisfies(dead -> assertThat(dead.attempt()).isEqualTo(2));
  }

  @Test
  void writesTakeEffectOnceThoughEachDeliveryComputesOthers() {
    write(1);
    client.queue("receipts").create(GroupOptions.NONE);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    for (int delivery = 0; delivery < 2; delivery++) {
      Once once = once("g", change);
      boolean first = delivery == 0;
      Json stamp = Json.from(Map.of("delivery", delivery));
      if (first) {
        Operation refused = Operation.put("r0", "BILL", stamp, WriteOptions.NONE.ifPresent());
        assertThatThrownBy(() -> once.write(trips.name(), refused))
            .isInstanceOf(PreconditionFailedException.class);
      }
      assertThat(once.put(trips.name(), "r0", "BILL", stamp)).isEqualTo(first);
      assertThat(once.patch(trips.name(), "r0", "BILL", Json.parse("{\"paid\":true}")))
          .isEqualTo(first);
      List<Operation> both =
          List.of(Operation.put("r0", "A", stamp), Operation.put("r0", "B", stamp));
      assertThat(once.atomically(trips.name(), both)).isEqualTo(first);
      assertThat(once.send("receipts", null, stamp)).isEqualTo(first);
    }
    assertThat(trips.history("r0", "BILL"))
        .extracting(cell -> cell.body().text())
        .containsExactly("{\"delivery\":0,\"paid\":true}", "{\"delivery\":0}");
    assertThat(client.queue("receipts").describe().lag()).isEqualTo(1);
    assertThat(once("other", change).put(trips.name(), "r0", "BILL", Json.NULL))
        .as("another group's write")
        .isTrue();
  }

  @Test
  void aTransactionTakesEffectOnceAmongRacingDeliveries() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    String name = trips.name();
    client.queue("paid").create(GroupOptions.NONE);
    Transaction.Action pay =
        tx -> {
          if (!tx.get(name, "rider", "BASE").orElseThrow().text().equals("5")) {
            throw new IllegalArgumentException("no funds");
          }
          tx.put(name, "rider", "BASE", Json.from(0))
              .send("paid", null, Json.NULL)
              .send("paid", null, Json.NULL);
        };
    trips.put("rider", "BASE", Json.from(1));
    assertThatThrownBy(() -> once("g", change).transact(pay)).hasMessage("no funds");
    trips.put("rider", "BASE", Json.from(5));

    List<CompletableFuture<Boolean>> deliveries =
        IntStream.range(0, 4)
            .mapToObj(_ -> once("g", change))
            .map(once ->
                CompletableFuture.supplyAsync(() -> once.transact(pay), Thread::startVirtualThread))
            .toList();

    assertThat(deliveries).map(CompletableFuture::join).containsOnlyOnce(true);
    assertThat(once("g", change).transact(pay)).as("though it throws now").isFalse();
    Once last = once("g", change);
    assertThat(last.transact(tx -> tx.put(name, "other", "BASE", Json.NULL))).isFalse();
    assertThatThrownBy(() -> last.transact(pay)).hasMessageContaining("one once.transact");
    assertThat(trips.get("other", "BASE")).isEmpty();
    assertThat(client.queue("paid").describe().lag()).isEqualTo(2);
  }

  @Test
  void writesThatFitNoTransactionTakeEffectOnce() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    cluster.create("ring", "{\"mode\":\"leaderless\",\"n\":1,\"r\":1,\"w\":1}");
    List<Operation> many =
        IntStream.range(0, 150).mapToObj(i -> Operation.put("wide", "c" + i, Json.NULL)).toList();
    Json large = Json.from("x".repeat(5 << 20));
    for (boolean first : List.of(true, false)) {
      Once once = once("g", change);
      assertThat(once.put("ring", "r", "c", Json.from(first))).isEqualTo(first);
      assertThat(once.atomically(trips.name(), many)).isEqualTo(first);
      assertThat(once.put(trips.name(), "shrinks", "c", first ? large : Json.NULL))
          .isEqualTo(first);
      assertThat(once.put(trips.name(), "grows", "c", first ? Json.NULL : large)).isEqualTo(first);
    }
  }

  @Test
  void anUnfitWriteDoesNotRepeatAfterARestore(@TempDir Path folder) {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    String name = trips.name();
    Update count = Update.of().incr("n", 1);
    Function<String, List<Operation>> wide =
        row ->
            IntStream.rangeClosed(0, 100)
                .mapToObj(i -> Operation.update(row, "c" + i, count))
                .toList();
    assertThat(once("g", change).atomically(name, wide.apply("whole"))).isTrue();
    trips.put("refused", "c0", Json.parse("[]"));
    assertThatThrownBy(() -> once("g", change).atomically(name, wide.apply("refused")))
        .isInstanceOf(ConflictException.class);
    trips.delete("refused", "c0");
    // These deliveries get as far as their writes.
    for (String row : List.of("cut", "crashed")) {
      String begin =
          "{'once':{'datastore':'%s','group':'g','change':'%s','begin':'t','steps':[{'name':'1 %1$s %d %sc0'}]}}"
              .formatted(name, change.id(), row.length(), row);
      cluster.http().post("/v1/transactions", begin.replace('\'', '"')).ok();
      WriteOptions keyed = WriteOptions.NONE.idempotencyKey(change.id() + "/g/1");
      trips.atomically(
          IntStream.rangeClosed(0, 100)
              .mapToObj(i -> Operation.update(row, "c" + i, count, keyed))
              .toList());
    }
    assertThat(once("g", change).atomically(name, wide.apply("crashed"))).isFalse();
    // A later delivery's write may fit a transaction.
    assertThat(once("g", change).update(name, "cut", "c0", count)).isFalse();

    Operator operator = new Operator(cluster);
    operator.run("backup", folder.toString());
    client.dropDatastore(name);
    operator.run("restore", folder.toString(), "--datastore", name);

    assertThatThrownBy(() -> once("g", change).atomically(name, wide.apply("cut")))
        .hasMessageContaining("may have made this write");
    assertThatThrownBy(() -> once("g", change).update(name, "cut", "c0", count))
        .hasMessageContaining("may have made this write");
    assertThat(once("g", change).atomically(name, wide.apply("whole"))).isFalse();
    assertThat(once("g", change).atomically(name, wide.apply("crashed"))).isFalse();
    assertThat(once("g", change).atomically(name, wide.apply("refused"))).isTrue();
    assertThat(List.of("cut", "whole", "crashed", "refused"))
        .map(row -> trips.get(row, "c0").orElseThrow().body().text())
        .containsOnly("{\"n\":1}");
  }

  @Test
  void whatWasWrittenUnderTheKeysOfTheFirstReleaseIsNotWrittenAgain() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    String key = change.id() + "/g/1";
    client.queue("old").create(GroupOptions.NONE);
    client.queue("old").send(null, Json.NULL, key);
    trips.put("bill", "BASE", Json.from(1), WriteOptions.NONE.idempotencyKey(key));

    Once once = once("g", change);

    assertThat(once.put(trips.name(), "bill", "BASE", Json.from(2))).isFalse();
    assertThat(once.send("old", null, Json.NULL)).isFalse();
    assertThat(once.put(trips.name(), "bill", "BASE", Json.from(3))).isTrue();
    assertThat(once.send("old", null, Json.NULL)).isTrue();
  }

  @Test
  void aQueuesHandlerActsOnceToo() {
    MessageQueue jobs = client.queue("jobs");
    jobs.create(GroupOptions.NONE);
    jobs.send(Json.NULL);
    Change job = jobs.poll(1, Duration.ofSeconds(30)).orElseThrow().changes().getFirst();
    for (boolean first : List.of(true, false)) {
      assertThat(new Once(jobs, job).put(trips.name(), "done", "c", Json.NULL)).isEqualTo(first);
    }
  }

  @Test
  void aWriteAfterARefusedOneTakesEffectOnce() {
    write(1);
    trips.put("sum", "BASE", Json.parse("0"));
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    Operation begin = Operation.put("sum", "BASE", Json.parse("0"), WriteOptions.NONE.ifAbsent());
    for (int delivery = 0; delivery < 3; delivery++) {
      Once once = once("g", change);
      boolean first = delivery == 0;
      assertThatThrownBy(() -> once.write(trips.name(), begin))
          .isInstanceOf(PreconditionFailedException.class);
      assertThat(once.put(trips.name(), "sum", "BASE", Json.from(delivery + 1))).isEqualTo(first);

      assertThatThrownBy(() -> once.delete(trips.name(), "new", "BASE"))
          .isInstanceOf(NotFoundException.class);
      assertThat(once.put(trips.name(), "new", "BASE", Json.NULL)).isEqualTo(first);

      Operation flag = Operation.put("sum", "FLAG", Json.NULL);
      assertThatThrownBy(() -> once.atomically(trips.name(), List.of(flag, begin)))
          .isInstanceOf(PreconditionFailedException.class);
      assertThat(once.write(trips.name(), flag)).isEqualTo(first);
    }
    assertThat(trips.history("sum", "BASE")).hasSize(2);
    assertThat(trips.history("new", "BASE")).hasSize(1);
    assertThat(trips.history("sum", "FLAG")).hasSize(1);
  }

  @Test
  void aGuardedUpdateTakesEffectOnceThoughItsCheckNoLongerHolds() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    List<Operation> guarded =
        List.of(
            Operation.check("sum", "BASE", WriteOptions.NONE.ifAbsent()),
            Operation.update("sum", "BASE", Update.of().incr("n", 1)));
    for (int delivery = 0; delivery < 2; delivery++) {
      Once once = once("g", change);
      assertThatThrownBy(() -> once.update(trips.name(), "sum", "MORE", Update.of().remove("n")))
          .isInstanceOf(ConflictException.class);
      assertThat(once.update(trips.name(), "sum", "MORE", Update.of().incr("n", 1)))
          .isEqualTo(delivery == 0);
      assertThat(once.atomically(trips.name(), guarded)).isEqualTo(delivery == 0);
    }
    assertThat(trips.row("sum").stream())
        .map(cell -> cell.body().text())
        .containsExactly("{\"n\":1}", "{\"n\":1}");
  }

  @Test
  void aDeliveryThatAnotherHasOvertakenFailsAndSkipsNothing() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    Operation pay = Operation.put("bill", "BASE", Json.NULL, WriteOptions.NONE.ifPresent());
    Once slow = once("g", change);
    assertThatThrownBy(() -> slow.write(trips.name(), pay))
        .isInstanceOf(PreconditionFailedException.class);
    trips.put("bill", "BASE", Json.parse("{}"));
    assertThat(once("g", change).write(trips.name(), pay)).isTrue();

    assertThatThrownBy(() -> slow.put(trips.name(), "bill", "BASE", Json.from(2)))
        .hasMessageContaining("must run again");
    assertThatThrownBy(slow::requireNotOvertaken).hasMessageContaining("must run again");
    Once next = once("g", change);
    assertThat(next.write(trips.name(), pay)).isFalse();
    assertThat(next.put(trips.name(), "bill", "BASE", Json.from(2))).isTrue();
  }

  @Test
  void aPatchThatWasTooLargeIsRefusedOnEveryDelivery() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    String half = "x".repeat(8 << 20);
    trips.put("big", "BASE", Json.from(Map.of("a", half)));
    Json patch = Json.from(Map.of("b", half));
    for (int delivery = 0; delivery < 2; delivery++) {
      Once once = once("g", change);
      assertThatThrownBy(() -> once.patch(trips.name(), "big", "BASE", patch))
          .isInstanceOf(InvalidRequestException.class);
      assertThat(once.put(trips.name(), "big", "BASE", Json.parse("{}"))).isEqualTo(delivery == 0);
    }
  }

  @Test
  void aRefusalThatFailedADeliveryDoesNotBindTheNext() {
    write(1);
    Change change = trips.changes().read(From.START, 1).changes().getFirst();
    Operation pay = Operation.put("bill", "BASE", Json.NULL, WriteOptions.NONE.ifPresent());
    assertThatThrownBy(() -> once("g", change).write(trips.name(), pay))
        .isInstanceOf(PreconditionFailedException.class);
    trips.put("bill", "BASE", Json.parse("{}"));
    assertThat(once("g", change).write(trips.name(), pay)).isTrue();
    assertThat(once("g", change).write(trips.name(), pay)).isFalse();
  }

  @Test
  void keepsItsLeaseAndOnClosingGivesTheRestBack() throws InterruptedException {
    write(3);
    CountDownLatch begun = new CountDownLatch(1);
    CountDownLatch finish = new CountDownLatch(1);
    CompletableFuture<Trigger> trigger = new CompletableFuture<>();
    trigger.complete(
        trips.trigger(
            "g",
            "BASE",
            From.START,
            QUIET.threads(1).group(GroupOptions.NONE.visibility("2s")),
            (_, _) -> {
              begun.countDown();
              finish.await();
              trigger.join().close();
            }));
    begun.await();
    ConsumerGroup group = trips.group("g");
    Optional<Delivery> stolen = group.poll(10, Duration.ofMillis(2500));
    finish.countDown();
    assertThat(stolen).isEmpty();
    assertThat(group.poll(10, Duration.ofSeconds(60)).orElseThrow().changes())
        .extracting(change -> change.row() + " " + change.attempt())
        .containsExactly("r1 1", "r2 1");
    trigger.join().close();
  }

  @Test
  void goesOnThoughItsListenerThrows() {
    write(2);
    TriggerOptions options =
        TriggerOptions.DEFAULT
            .threads(1)
            .group(GroupOptions.NONE.maxAttempts(1))
            .listener((_, _) -> {
              throw new IllegalStateException("the listener is at fault too");
            });
    Handler failing =
        (_, _) -> {
          throw new IllegalStateException("no fare");
        };
    try (Trigger _ = trips.trigger("g", "BASE", From.START, options, failing)) {
      eventually().until(() -> trips.group("g").describe().dead() == 2);
    }
  }

  @Test
  void interruptsAHandlerThatHangs() {
    write(1);
    TriggerOptions options =
        QUIET.timeout(Duration.ofMillis(100)).group(GroupOptions.NONE.maxAttempts(1));
    try (Trigger _ =
        trips.trigger("g", "BASE", From.START, options, (_, _) -> new CountDownLatch(1).await())) {
      eventually().until(() -> trips.group("g").describe().dead() == 1);
    }
    assertThat(trips.group("g").deadLetters().iterator().next().error())
        .contains("took over 100 ms");
    assertThatThrownBy(() -> trips.trigger("g", "OTHER", From.START, (_, _) -> {}))
        .hasMessageContaining("columns");
  }

  /** What one delivery of the change gets. */
  private Once once(String group, Change change) {
    trips.group(group).create(From.START, GroupOptions.NONE);
    return new Once(trips.group(group), change);
  }

  private List<String> write(int count) {
    List<String> rows = IntStream.range(0, count).mapToObj(i -> "r" + i).toList();
    rows.forEach(row -> trips.put(row, "BASE", Json.parse("{}")));
    return rows;
  }
}
