package dev.cellar.client;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Consumer groups on two replicated shards of real processes, whose leaders get kill -9. */
@ExtendWith(ProcessCluster.LogsOnFailure.class)
@Tag("slow")
class BookingsTest {
  private static final int LEAST_BOOKINGS = 2000;
  private static final int SHARD_KEYS = 20;
  private static final int MAX_BACKLOG = 400;
  private static final Duration VISIBILITY = Duration.ofSeconds(2);
  private static final Json CREATE = Json.from("create");
  private static final Json CANCEL = Json.from("cancel");

  private static ProcessCluster cluster;
  private static CellarClient client;

  /** Orders the consumers' events. */
  private final AtomicLong clock = new AtomicLong();

  /** For each booking, when the first ack of its create was sent that was not refused. */
  private final Map<String, Long> createAcked = new ConcurrentHashMap<>();

  /** When its cancel first came, other than behind its create in one batch. */
  private final Map<String, Long> cancelCame = new ConcurrentHashMap<>();

  private final Set<String> billed = ConcurrentHashMap.newKeySet();
  private final AtomicInteger deaths = new AtomicInteger();
  private final AtomicInteger stalls = new AtomicInteger();
  private final AtomicInteger repeats = new AtomicInteger();
  private volatile boolean calm;
  private volatile boolean finished;

  @BeforeAll
  static void start() {
    cluster = new ProcessCluster();
    cluster.add();
    cluster.settings("{\"reserve\":0}");
    cluster.add(5);
    cluster.awaitHealthy(2);
    client =
        CellarClient.builder(cluster.addresses().toArray(String[]::new))
            .timeout(Duration.ofSeconds(90))
            .build();
  }

  @AfterAll
  static void stop() {
    client.close();
    cluster.close();
  }

  @Test
  void aLeaseSurvivesAFailover() {
    cluster.create("held", "{\"partitions\":1}");
    client.datastore("held").put("a", "BASE", CREATE);
    ConsumerGroup group = client.datastore("held").group("g");
    group.create(From.START, GroupOptions.NONE.visibility("1h"));
    Delivery delivery = group.poll(1, Duration.ofSeconds(60)).orElseThrow();

    killLeader(map("held").at("/0/shard").asText());
    assertThat(group.describe().leased()).isEqualTo(1);
    assertThat(group.poll(1, Duration.ZERO)).isEmpty();
    group.ack(delivery);
    assertThat(group.describe().lag()).isZero();
  }

  @Test
  void everyBookingIsBilledOnceAndCancelledOnlyAfterwards() throws Exception {
    cluster.create("bookings", "{\"partitions\":4,\"shardKeyDelimiter\":\"-\"}");
    cluster.create("bills", "{\"partitions\":4}");
    ConsumerGroup group = client.datastore("bookings").group("billing");
    group.create(From.NOW, GroupOptions.NONE.visibility(VISIBILITY).maxAttempts(1000));
    int bookings;
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<Future<?>> consumers = new ArrayList<>();
      try {
        for (int seed = 0; seed < 4; seed++) {
          Random random = new Random(seed);
          consumers.add(threads.submit(() -> consume(group, random)));
        }
        Future<Integer> booked = threads.submit(this::book);
        split("k0");
        move("k1", "k2");
        killLeader("s1");
        split("k4");
        killLeader("s2");
        move("k1");
        calm = true;
        bookings = booked.get();
        eventually()
            .atMost(Duration.ofMinutes(3))
            .until(
                () -> consumers.stream().anyMatch(Future::isDone) || group.describe().lag() == 0);
      } finally {
        finished = true;
      }
      for (Future<?> consumer : consumers) {
        consumer.get();
      }
    }

    assertThat(client.datastore("bills").scan(ScanOptions.ALL.pageSize(1000)))
        .hasSize(2 * bookings)
        .allMatch(bill -> bill.version() == 1, "written once");
    assertThat(cancelCame)
        .isNotEmpty()
        .allSatisfy((row, came) -> assertThat(createAcked.get(row)).as(row).isLessThan(came));
    assertThat(List.of(deaths.get(), stalls.get(), repeats.get())).doesNotContain(0);
  }

  /** Each round creates bookings and cancels those of the round before. It returns how many. */
  private int book() {
    for (int booked = 0; ; booked += SHARD_KEYS) {
      boolean last = finished || (calm && booked >= LEAST_BOOKINGS);
      List<Operation> writes = new ArrayList<>();
      for (int key = 0; key < SHARD_KEYS; key++) {
        if (!last) {
          writes.add(Operation.put("k" + key + "-" + booked, "BASE", CREATE));
        }
        if (booked > 0) {
          writes.add(Operation.put("k" + key + "-" + (booked - SHARD_KEYS), "BASE", CANCEL));
        }
      }
      client.datastore("bookings").batch(writes).forEach(Result::written);
      if (last) {
        return booked;
      }
      int written = 2 * booked;
      eventually().until(() -> finished || written - billed.size() < MAX_BACKLOG);
    }
  }

  private static void split(String key) {
    eventually()
        .untilAsserted(
            () -> cluster.http().post("/v1/datastores/bookings/split?at=" + key, "").ok());
  }

  /** Moves each shard key to the shard that it is not on. */
  private static void move(String... keys) {
    Map<String, String> targets = new HashMap<>();
    for (String key : keys) {
      targets.put(key, pin(key, "s1").equals("s1") ? "s2" : "s1");
    }
    eventually()
        .until(() ->
            targets.entrySet().stream()
                .filter(it -> !pin(it.getKey(), it.getValue()).equals(it.getValue()))
                .toList()
                .isEmpty());
  }

  /** Returns the shard that has the key so far. */
  private static String pin(String key, String shard) {
    String path = "/v1/datastores/bookings/pins/" + key;
    return eventually()
        .until(
            () -> cluster.http().put(path, "{\"shard\":\"" + shard + "\"}"),
            reply -> reply.status() == 200)
        .json()
        .get("shard")
        .asText();
  }

  private static void killLeader(String shard) {
    cluster.awaitHealthy(2);
    String leader = cluster.leader(shard);
    cluster.kill(leader);
    cluster.start(leader);
  }

  private static JsonNode map(String datastore) {
    return cluster.http().get("/v1/datastores/" + datastore + "/map").ok().json().get("partitions");
  }

  private void consume(ConsumerGroup group, Random random) {
    while (!finished) {
      try {
        group.poll(30, VISIBILITY).ifPresent(delivery -> handle(group, delivery, random));
      } catch (UnavailableException | OutcomeUnknownException _) {
        // The batch, if there was one, comes again.
      }
    }
  }

  private void handle(ConsumerGroup group, Delivery delivery, Random random) {
    long came = clock.incrementAndGet();
    Set<String> created = new HashSet<>();
    for (Change change : delivery.changes()) {
      if (change.body().equals(CREATE)) {
        created.add(change.row());
      } else if (!created.contains(change.row())) {
        cancelCame.merge(change.row(), came, Math::min);
      }
    }
    // The first two large batches are unlucky for sure, so that both faults occur in every run.
    boolean unlucky =
        (delivery.changes().size() > 1 && deaths.get() * stalls.get() == 0)
            || random.nextInt(60) == 0;
    if (unlucky && deaths.get() <= stalls.get()) {
      deaths.incrementAndGet();
      bill(delivery.changes().subList(0, 1 + random.nextInt(delivery.changes().size())));
      return;
    } else if (unlucky) {
      stalls.incrementAndGet();
      LockSupport.parkNanos(VISIBILITY.toNanos() * 5 / 4);
    }
    bill(delivery.changes());
    long sent = clock.incrementAndGet();
    try {
      group.ack(delivery);
    } catch (ConflictException _) {
      return;
    } catch (OutcomeUnknownException _) {
      // It may have counted.
    }
    created.forEach(row -> createAcked.merge(row, sent, Math::min));
  }

  /** Each delivery computes another bill. They go to different cells, so all at once. */
  private void bill(List<Change> changes) {
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      changes.stream()
          .map(change -> CompletableFuture.runAsync(() -> bill(change), threads))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  private void bill(Change change) {
    String column = change.body().equals(CREATE) ? "CHARGE" : "REFUND";
    Json bill = Json.from(clock.incrementAndGet());
    if (!new Once(client.datastore("bookings").group("billing"), change)
        .put("bills", change.row(), column, bill)) {
      repeats.incrementAndGet();
    }
    billed.add(change.id());
  }
}
