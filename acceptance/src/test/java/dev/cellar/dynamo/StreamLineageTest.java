package dev.cellar.dynamo;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.node.Insides;
import dev.cellar.shard.ShardReplica;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.services.dynamodb.DynamoDbClient;
import software.amazon.awssdk.services.dynamodb.model.BillingMode;
import software.amazon.awssdk.services.dynamodb.model.ExpiredIteratorException;
import software.amazon.awssdk.services.dynamodb.model.Record;
import software.amazon.awssdk.services.dynamodb.model.Shard;
import software.amazon.awssdk.services.dynamodb.model.ShardIteratorType;
import software.amazon.awssdk.services.dynamodb.model.StreamViewType;
import software.amazon.awssdk.services.dynamodb.model.TrimmedDataAccessException;
import software.amazon.awssdk.services.dynamodb.streams.DynamoDbStreamsClient;

/** A stream through splits, moves, failovers and the end of its 24 hours. */
class StreamLineageTest {
  private static final String TABLE = "counters";
  private static final int ITEMS = 24;

  private final AtomicInteger rounds = new AtomicInteger();
  private LocalCluster cluster;
  private String node;
  private DynamoDbClient dynamo;
  private DynamoDbStreamsClient streams;
  private String arn;

  @AfterEach
  void stop() {
    dynamo.close();
    streams.close();
    cluster.close();
  }

  @Test
  void readersSeeEachChangeOnceThroughSplitsAndMovesUntilItIsTrimmed() {
    cluster = LocalCluster.unreplicated(2);
    connect(cluster.addresses().getFirst());
    StreamReader live = new StreamReader(streams, arn, 7);
    write();
    live.poll();
    write();
    move("item0");
    write();
    live.poll();
    move("item1");
    write();

    assertInOrder(live.drain());
    assertInOrder(new StreamReader(streams, arn, 1000).drain());
    Shard parent = live.shards().stream().filter(it -> !isOpen(it)).findFirst().orElseThrow();
    assertThat(
            streams
                .describeStream(it ->
                    it.streamArn(arn)
                        .shardFilter(
                            filter -> filter.type("CHILD_SHARDS").shardId(parent.shardId())))
                .streamDescription()
                .shards())
        .hasSize(2);

    List<Shard> open = live.shards().stream().filter(StreamLineageTest::isOpen).toList();
    String waiting = live.iterator(open.getFirst().shardId(), ShardIteratorType.LATEST, null);
    passHours(25);
    assertThatExceptionOfType(ExpiredIteratorException.class)
        .isThrownBy(() -> streams.getRecords(it -> it.shardIterator(waiting)));
    assertThatExceptionOfType(TrimmedDataAccessException.class)
        .isThrownBy(() ->
            open.forEach(it ->
                live.iterator(
                    it.shardId(),
                    ShardIteratorType.AT_SEQUENCE_NUMBER,
                    it.sequenceNumberRange().startingSequenceNumber())));
    StreamReader late = new StreamReader(streams, arn, 1000);
    assertThat(late.shards()).hasSameSizeAs(open).allMatch(it -> it.parentShardId() == null);
    String history = "/v1/datastores/" + TABLE + "/rows/item0/BASE/history";
    eventually().until(() -> cluster.http(node).list(history, "cells").size() == 1);
    write();
    assertThat(late.drain())
        .hasSize(ITEMS)
        .allMatch(it -> it.dynamodb().oldImage().get("n").n().equals("4"));

    // The other erasure, in a datastore without a stream, shows that purging has come by.
    Http http = cluster.http(node);
    http.put("/v1/datastores/plain", "{}").ok();
    http.put(Http.cell("plain", "a", "BASE"), "1").ok();
    Stream.of(TABLE + "/rows/item0", "plain/rows/a")
        .forEach(row -> http.post("/v1/datastores/" + row + "/erase", "").ok());
    passHours(23);
    eventually()
        .until(() ->
            http.get("/v1/datastores/plain/changes?from=start")
                .ok()
                .json()
                .get("changes")
                .isEmpty());
    assertThat(new StreamReader(streams, arn, 1000).drain())
        .filteredOn(it -> it.dynamodb().keys().get("pk").s().equals("item0"))
        .map(Record::eventNameAsString)
        .containsExactly("REMOVE");
  }

  @Test
  @Tag("slow")
  void aReaderBesideAWriterSeesEachChangeOnceThroughASplitAMoveAndAFailover() {
    cluster = LocalCluster.of(1);
    cluster.closeMoveWindow();
    cluster.settings("{\"reserve\":0}");
    cluster.add(5);
    cluster.awaitHealthy(2);
    List<String> leaders = List.of(cluster.leader("s1"), cluster.leader("s2"));
    connect(
        cluster.addresses().stream().filter(it -> !leaders.contains(it)).findFirst().orElseThrow());
    StreamReader live = new StreamReader(streams, arn, 50);
    AtomicBoolean writing = new AtomicBoolean(true);
    CompletableFuture<?> writer = whileSet(writing, this::write);
    CompletableFuture<?> reader = whileSet(writing, live::poll);
    List<Runnable> faults =
        List.of(
            () -> move("item0"),
            () -> cluster.stop(leaders.get(0)),
            () -> move("item1"),
            () -> cluster.stop(leaders.get(1)),
            () -> {});
    try {
      for (Runnable fault : faults) {
        int before = rounds.get();
        eventually().until(() -> rounds.get() > before + 1 || writer.isDone());
        fault.run();
      }
    } finally {
      writing.set(false);
    }
    CompletableFuture.allOf(writer, reader).join();

    assertInOrder(live.drain());
    assertInOrder(new StreamReader(streams, arn, 1000).drain());
  }

  @Test
  @Tag("slow")
  void aRetriedBatchDoesNotHandBackWhatItsFirstAttemptMayHaveWritten() {
    cluster = LocalCluster.unreplicated(2);
    connect(cluster.leader("s1"));
    if (shardOf("item0").equals(shardOf("item1"))) {
      move("item1");
    }
    String batch =
        "'RequestItems':{'%s':[{'PutRequest':{'Item':{'pk':{'S':'item0'}}}},{'PutRequest':{'Item':{'pk':{'S':'item1'}}}}]}"
            .formatted(TABLE);
    String update =
        "{'Statement':'UPDATE %s SET n = n + 1 WHERE pk = ?','Parameters':[{'S':'item1'}]}"
            .formatted(TABLE);
    Map<String, String> requests =
        Map.of(
            "BatchWriteItem",
            batch,
            "BatchExecuteStatement",
            "'Statements':[" + update + "," + update.replace("item1", "item0") + "]");
    BiFunction<String, Integer, String> attempt =
        (name, number) ->
            DynamoTestBase.errorIn(
                DynamoTestBase.attempt(
                    cluster.http(node), name, "id", number, "00", requests.get(name)));
    write();
    assertThat(attempt.apply("BatchExecuteStatement", 1)).isEqualTo("none");
    assertThat(attempt.apply("BatchWriteItem", 1)).isEqualTo("none");
    cluster.stop(cluster.leader("s2"));

    assertThat(Parallel.map(requests.keySet(), name -> attempt.apply(name, 2)))
        .containsOnly("InternalServerError");
  }

  private void connect(String address) {
    node = address;
    streams = StreamReader.client(address);
    dynamo =
        DynamoTestBase.client("http://" + address, "dummy", "dummy")
            .overrideConfiguration(it ->
                it.retryStrategy(AwsRetryStrategy.standardRetryStrategy())
                    .defaultProfileFile(ProfileFile.aggregator().build()))
            .build();
    arn =
        dynamo
            .createTable(it ->
                it.tableName(TABLE)
                    .billingMode(BillingMode.PAY_PER_REQUEST)
                    .attributeDefinitions(DynamoTestBase.definitions("pk:S"))
                    .keySchema(DynamoTestBase.keySchema("pk"))
                    .streamSpecification(spec ->
                        spec.streamEnabled(true).streamViewType(StreamViewType.NEW_AND_OLD_IMAGES)))
            .tableDescription()
            .latestStreamArn();
  }

  /** Gives every item the next number. */
  private void write() {
    int round = rounds.incrementAndGet();
    for (int item = 0; item < ITEMS; item++) {
      var attributes = Map.of("pk", DynamoTestBase.s("item" + item), "n", DynamoTestBase.n(round));
      dynamo.putItem(it -> it.tableName(TABLE).item(attributes));
    }
  }

  private void assertInOrder(List<Record> records) {
    List<String> steps =
        IntStream.range(0, rounds.get()).mapToObj(n -> n + "->" + (n + 1)).toList();
    Map<String, List<String>> byItem = new HashMap<>();
    for (Record record : records) {
      var change = record.dynamodb();
      byItem
          .computeIfAbsent(change.keys().get("pk").s(), _ -> new ArrayList<>())
          .add(
              (change.hasOldImage() ? change.oldImage().get("n").n() : "0")
                  + "->"
                  + change.newImage().get("n").n());
    }
    assertThat(byItem).hasSize(ITEMS).allSatisfy((_, seen) -> assertThat(seen).isEqualTo(steps));
  }

  /** Splits the item off into a partition of its own, and moves that to the other shard. */
  private void move(String item) {
    String target = shardOf(item).equals("s1") ? "s2" : "s1";
    cluster
        .http(node)
        .put("/v1/datastores/" + TABLE + "/pins/" + item, "{\"shard\":\"" + target + "\"}")
        .ok();
    eventually().until(() -> shardOf(item).equals(target));
  }

  private String shardOf(String item) {
    DatastoreDescriptor table = Insides.catalog(cluster.node(node)).datastores().get(TABLE);
    return table.partitionOf(table.settings().token(Bytes.utf8(item))).shard();
  }

  private void passHours(long hours) {
    List<ShardReplica> replicas =
        cluster.addresses().stream().map(it -> Insides.replica(cluster.node(it))).toList();
    long time = replicas.getFirst().estimatedClock() + hours * 3_600_000_000L;
    for (ShardReplica replica : replicas) {
      replica.submit(context -> {
        context.advanceClock(time);
        return true;
      });
    }
  }

  private static boolean isOpen(Shard shard) {
    return shard.sequenceNumberRange().endingSequenceNumber() == null;
  }

  private static CompletableFuture<?> whileSet(AtomicBoolean flag, Runnable step) {
    return CompletableFuture.runAsync(
        () -> {
          while (flag.get()) {
            step.run();
          }
        },
        Thread::startVirtualThread);
  }
}
