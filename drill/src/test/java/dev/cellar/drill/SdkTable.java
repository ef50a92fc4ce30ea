package dev.cellar.drill;

import static dev.cellar.drill.SdkItem.key;
import static dev.cellar.drill.SdkItem.number;

import dev.cellar.client.CellarClient;
import dev.cellar.client.CellarException;
import dev.cellar.client.Json;
import dev.cellar.drill.Journal.Intent;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.BillingMode;
import software.amazon.awssdk.services.dynamodb.model.CreateTableRequest;
import software.amazon.awssdk.services.dynamodb.model.ItemResponse;
import software.amazon.awssdk.services.dynamodb.model.KeyType;
import software.amazon.awssdk.services.dynamodb.model.ReturnValue;
import software.amazon.awssdk.services.dynamodb.model.StreamViewType;
import software.amazon.awssdk.services.dynamodb.model.TransactGetItem;
import software.amazon.awssdk.services.dynamodb.model.TransactWriteItem;
import software.amazon.awssdk.services.dynamodb.model.UpdateItemRequest;

/**
 * A table of DynamoDB's API, used through the AWS SDK. Its items are registers, counters and
 * accounts, and a reader follows its stream. What is stored is read through Cellar's own API.
 */
final class SdkTable extends DatastoreExercise {
  static final String NAME = "sdk-items";
  private static final String REGISTER = "register";
  private static final String COUNTER = "counter";
  private static final String ACCOUNT = "account";
  private static final int ITEMS_OF_A_KIND = 4;

  /** Several, so that on a slow machine most transfers still meet no other. */
  private static final int BANKS = 6;

  private static final String ADD = "SET serial = :serial ADD version :one, #total :amount";
  private static final String UNCHANGED =
      "version = :seen OR (attribute_not_exists(version) AND :seen < :one)";
  private static final Map<String, String> NAMES = Map.of("#total", "total");

  private final SdkClients sdk = new SdkClients();
  private final Map<String, Long> lastSeen = new ConcurrentHashMap<>();
  private final Queue<List<Version>> snapshots = new ConcurrentLinkedQueue<>();
  private final AtomicLong transfers = new AtomicLong();
  private SdkStream stream;
  private volatile boolean split;

  SdkTable() {
    super(NAME, FEW_PARTITIONS);
  }

  @Override
  void create(CellarClient client) {
    CreateTableRequest table =
        CreateTableRequest.builder()
            .tableName(NAME)
            .billingMode(BillingMode.PAY_PER_REQUEST)
            .attributeDefinitions(it -> it.attributeName("id").attributeType("S"))
            .keySchema(it -> it.attributeName("id").keyType(KeyType.HASH))
            .streamSpecification(
                it -> it.streamEnabled(true).streamViewType(StreamViewType.NEW_AND_OLD_IMAGES))
            .build();
    DynamoDbClient first = sdk.patient(stage().addresses().getFirst());
    stream =
        new SdkStream(first.createTable(table).tableDescription().latestStreamArn(), journal());
  }

  @Override
  void schedule(Pacer pacer) {
    pacer.repeat(4, 8, this::get);
    pacer.repeat(4, 8, this::compareAndSet);
    pacer.repeat(3, 8, this::add);
    pacer.repeat(2, 8, this::transfer);
    pacer.repeat(10, 1, this::follow);
    pacer.repeat(Duration.ofSeconds(3), 1, _ -> splitOnce());
  }

  @Override
  List<Violation> coverage() {
    List<Violation> found = new ArrayList<>();
    found.addAll(Violation.unlessEnough("lost answers", sdk.lostAnswers()));
    found.addAll(Violation.unlessEnough("transfers that took effect", transfers.get()));
    if (!split) {
      found.add(Violation.of(Check.COVERAGE, "the table was not split"));
    }
    return found;
  }

  @Override
  List<Violation> check() {
    List<Violation> found = new ArrayList<>(drain());
    if (split && stream.endedShards() == 0) {
      found.add(Violation.of(Check.COVERAGE, "the stream's reader met no split"));
    }
    List<Version> cells = finalHistory();
    found.addAll(checkCells(recast(cells, "", SdkItem::written)));
    found.addAll(Counters.checkSums(recast(cells, COUNTER, SdkItem::whole)));
    found.addAll(Atomicity.check(snapshots, recast(cells, ACCOUNT, SdkItem::account)));
    found.addAll(SdkStream.check(stream.received(), recast(cells, "", SdkItem::whole)));
    return found;
  }

  @Override
  public String summary() {
    return super.summary()
        + "; %d transfers, %d answers lost, %d records, %d of the stream's shards ended"
            .formatted(
                transfers.get(), sdk.lostAnswers(), stream.received().size(), stream.endedShards());
  }

  /** The stored versions of one kind of item, under their cells' own numbers. */
  private static List<Version> recast(
      List<Version> cells, String kind, Function<SdkItem, Version> form) {
    return cells.stream()
        .filter(it -> it.cell().startsWith(kind))
        .map(it ->
            new Version(
                it.cell(),
                it.number(),
                form.apply(Json.parse(it.value()).as(SdkItem.class)).value()))
        .toList();
  }

  private void get(RandomGenerator random) {
    String id = anyItem(REGISTER, random);
    DynamoDbClient door = anySdk(random);
    long start = System.nanoTime();
    SdkItem item =
        SdkItem.of(
            id, door.getItem(it -> it.tableName(NAME).key(key(id)).consistentRead(true)).item());
    journal().read(start, item.written());
    lastSeen.put(id, item.version());
  }

  /** What it writes is left for a get to see, so that some of the next ones are refused. */
  private void compareAndSet(RandomGenerator random) {
    String id = anyItem(REGISTER, random);
    SdkItem next = new SdkItem(id, lastSeen.getOrDefault(id, 0L) + 1, nextSerial(), 0);
    long seen = next.version() - 1;
    DynamoDbClient door = anySdk(random);
    boolean put = random.nextBoolean();
    write(
        List.of(Intent.compareAndSet(SdkItem.cell(id), Json.from(next.serial()), seen)),
        () -> {
          if (!put) {
            return update(
                door,
                id,
                UpdateItemRequest.builder()
                    .conditionExpression(UNCHANGED)
                    .expressionAttributeValues(values(next.serial(), 0, seen)));
          }
          door.putItem(it ->
              it.tableName(NAME)
                  .item(next.attributes())
                  .conditionExpression(UNCHANGED)
                  .expressionAttributeValues(Map.of(":seen", number(seen), ":one", number(1))));
          return List.of(next.version());
        });
  }

  /** Nothing but its request id keeps a retry of it from counting twice. */
  private void add(RandomGenerator random) {
    String id = anyItem(COUNTER, random);
    long serial = nextSerial();
    DynamoDbClient door = anySdk(random);
    var values = Map.of(":serial", number(serial), ":one", number(1), ":amount", number(serial));
    write(
        List.of(Intent.put(SdkItem.cell(id), Json.from(serial))),
        () -> update(door, id, UpdateItemRequest.builder().expressionAttributeValues(values)));
  }

  private static List<Long> update(
      DynamoDbClient door, String id, UpdateItemRequest.Builder request) {
    request
        .tableName(NAME)
        .key(key(id))
        .updateExpression(ADD)
        .expressionAttributeNames(NAMES)
        .returnValues(ReturnValue.ALL_NEW);
    return List.of(SdkItem.of(id, door.updateItem(request.build()).attributes()).version());
  }

  private void transfer(RandomGenerator random) {
    DynamoDbClient door = anySdk(random);
    List<SdkItem> accounts = readAccounts(door, random.nextInt(BANKS));
    int first = random.nextInt(ITEMS_OF_A_KIND);
    SdkItem from = accounts.get(first);
    SdkItem to = accounts.get((first + random.nextInt(1, ITEMS_OF_A_KIND)) % ITEMS_OF_A_KIND);
    long amount = random.nextInt(1, 100);
    long serial = nextSerial();
    write(
        List.of(from, to).stream()
            .map(it -> Intent.compareAndSet(SdkItem.cell(it.id()), Json.from(serial), it.version()))
            .toList(),
        () -> {
          door.transactWriteItems(
              it -> it.transactItems(half(from, serial, -amount), half(to, serial, amount)));
          transfers.incrementAndGet();
          return List.of(from.version() + 1, to.version() + 1);
        });
  }

  private List<SdkItem> readAccounts(DynamoDbClient door, int bank) {
    List<String> ids =
        IntStream.range(0, ITEMS_OF_A_KIND).mapToObj(i -> ACCOUNT + bank + "-" + i).toList();
    List<TransactGetItem> gets =
        ids.stream()
            .map(id -> TransactGetItem.builder().get(it -> it.tableName(NAME).key(key(id))).build())
            .toList();
    long start = System.nanoTime();
    List<ItemResponse> found = door.transactGetItems(it -> it.transactItems(gets)).responses();
    List<SdkItem> accounts =
        IntStream.range(0, ids.size())
            .mapToObj(i -> SdkItem.of(ids.get(i), found.get(i).item()))
            .toList();
    accounts.forEach(it -> journal().read(start, it.written()));
    snapshots.add(accounts.stream().map(SdkItem::account).toList());
    return accounts;
  }

  private static TransactWriteItem half(SdkItem account, long serial, long amount) {
    return TransactWriteItem.builder()
        .update(it ->
            it.tableName(NAME)
                .key(key(account.id()))
                .updateExpression(ADD)
                .conditionExpression(UNCHANGED)
                .expressionAttributeNames(NAMES)
                .expressionAttributeValues(values(serial, amount, account.version())))
        .build();
  }

  private static Map<String, AttributeValue> values(long serial, long amount, long seen) {
    return Map.of(
        ":serial", number(serial),
        ":one", number(1),
        ":amount", number(amount),
        ":seen", number(seen));
  }

  /** Makes a call that gives the version of each item that it wrote, and records how it ended. */
  private void write(List<Intent> intents, Supplier<List<Long>> send) {
    long start = System.nanoTime();
    try {
      List<Long> versions = send.get();
      for (int i = 0; i < intents.size(); i++) {
        journal().wrote(start, intents.get(i), Ending.OK, versions.get(i));
      }
    } catch (RuntimeException e) {
      journal().failure(e);
      intents.forEach(it -> journal().wrote(start, it, SdkClients.endingOf(e), 0));
    }
  }

  /** Between two changes of a counter. A short run's own splits may all fall into outages. */
  private void splitOnce() {
    String id = COUNTER + 0;
    String cell = SdkItem.cell(id);
    split |= stream.endedShards() > 0; // The answer to an earlier try may have been lost.
    if (!split && journal().count(call -> call.acknowledged() && call.cell().equals(cell)) > 0) {
      try {
        var _ = client().admin().split(NAME, null, id);
        split = true;
      } catch (CellarException e) {
        journal().noteNow(e); // A fault's split or move may be in the way.
      }
    }
  }

  private void follow(RandomGenerator random) {
    stream.step(sdk.streams(doors().anyAddress(random)));
  }

  private List<Violation> drain() {
    RandomGenerator random = new Random(stage().seed());
    stream.doubtCaughtUp();
    return Violation.unlessCaughtUp(
        Check.STREAM,
        () -> {
          try {
            follow(random);
          } catch (SdkException e) {
            journal().failure(e);
          }
          return stream.caughtUp();
        });
  }

  private DynamoDbClient anySdk(RandomGenerator random) {
    String address = doors().anyAddress(random);
    return random.nextBoolean() ? sdk.hasty(address) : sdk.patient(address);
  }

  private static String anyItem(String kind, RandomGenerator random) {
    return kind + random.nextInt(ITEMS_OF_A_KIND);
  }
}
