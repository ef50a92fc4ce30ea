package dev.cellar.dynamo;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;
import software.amazon.awssdk.services.dynamodb.model.Record;
import software.amazon.awssdk.services.dynamodb.model.Shard;
import software.amazon.awssdk.services.dynamodb.model.ShardIteratorType;
import software.amazon.awssdk.services.dynamodb.model.StreamStatus;
import software.amazon.awssdk.services.dynamodb.model.StreamViewType;
import software.amazon.awssdk.services.dynamodb.model.TimeToLiveStatus;
import software.amazon.awssdk.services.dynamodb.model.WriteRequest;
import software.amazon.awssdk.services.dynamodb.streams.DynamoDbStreamsClient;

/** Streams and time to live, on one node. */
class StreamsTest extends DynamoTestBase {
  private static DynamoDbStreamsClient streams;

  @BeforeAll
  static void connectToStreams() {
    streams = StreamReader.client(cluster.addresses().getFirst());
  }

  @AfterAll
  static void close() {
    streams.close();
  }

  @ParameterizedTest
  @CsvSource({
    "NEW_AND_OLD_IMAGES, INSERT ->1; MODIFY 1->2; REMOVE 2->; INSERT ->3",
    "NEW_IMAGE, INSERT ->1; MODIFY ->2; REMOVE ->; INSERT ->3",
    "OLD_IMAGE, INSERT ->; MODIFY 1->; REMOVE 2->; INSERT ->",
    "KEYS_ONLY, INSERT ->; MODIFY ->; REMOVE ->; INSERT ->"
  })
  void aViewShowsItsImagesAndAWriteThatChangesNothingHasNoRecord(
      StreamViewType view, String expected) {
    String table = streamed(view, "pk:S", "sk:N");
    Map<String, AttributeValue> key = Map.of("pk", s("k".repeat(2000)), "sk", n("-1.5"));
    for (String value : List.of("1", "1.0", "2")) {
      put(table, key, "v", n(value));
    }
    dynamo.deleteItem(it -> it.tableName(table).key(key));
    dynamo.deleteItem(it -> it.tableName(table).key(key));
    put(table, key, "v", n(3));

    List<Record> records = reader(table).drain();

    assertThat(told(records)).isEqualTo(expected);
    assertThat(records).map(Record::eventID).doesNotHaveDuplicates();
    assertThat(records)
        .allSatisfy(record -> {
          assertThat(record.dynamodb().keys()).isEqualTo(key);
          assertThat(record.dynamodb().streamViewType()).isEqualTo(view);
          assertThat(record.userIdentity()).isNull();
        });
  }

  @Test
  void anIteratorBeginsAtOrAfterARecordOrAtTheEnd() {
    String table = streamed(StreamViewType.NEW_IMAGE, "pk:S");
    List.of(1, 2).forEach(value -> put(table, Map.of("pk", s("a")), "v", n(value)));
    StreamReader reader = reader(table);
    String first = reader.drain().getFirst().dynamodb().sequenceNumber();
    List<String> latest = iterators(reader, ShardIteratorType.LATEST, null);
    put(table, Map.of("pk", s("a")), "v", n(3));

    assertThat(read(latest)).isEqualTo("MODIFY ->3");
    assertThat(read(iterators(reader, ShardIteratorType.AT_SEQUENCE_NUMBER, first)))
        .isEqualTo("INSERT ->1; MODIFY ->2; MODIFY ->3");
    assertThat(read(iterators(reader, ShardIteratorType.AFTER_SEQUENCE_NUMBER, first)))
        .isEqualTo("MODIFY ->2; MODIFY ->3");
    invalid(() -> iterators(reader, ShardIteratorType.AT_SEQUENCE_NUMBER, null));
    invalid(() -> iterators(reader, ShardIteratorType.AT_SEQUENCE_NUMBER, "9".repeat(40)));
    invalid(() -> streams.getRecords(it -> it.shardIterator("nonsense")));
    refusal(
        "ResourceNotFoundException",
        () -> reader.iterator("shardId-" + "0".repeat(20), ShardIteratorType.LATEST, null));
    dynamo.deleteTable(it -> it.tableName(table));
    refusal("ResourceNotFoundException", () -> read(latest));
  }

  @Test
  void aStreamHasTheWritesBetweenItsSwitchesAndOutlastsThem() {
    String table = table("pk:S");
    Map<String, AttributeValue> key = Map.of("pk", s("a"));
    put(table, key, "v", n(1));
    invalid(() -> switchStream(table, null));
    String first = switchStream(table, StreamViewType.NEW_AND_OLD_IMAGES);
    invalid(() -> switchStream(table, StreamViewType.KEYS_ONLY));
    put(table, key, "v", n(2));
    switchStream(table, null);
    put(table, key, "v", n(3));
    String second = switchStream(table, StreamViewType.OLD_IMAGE);
    put(table, key, "v", n(4));

    StreamReader disabled = new StreamReader(streams, first, 10);
    assertThat(told(disabled.drain())).isEqualTo("MODIFY 1->2");
    assertThat(disabled.shards())
        .allMatch(it -> it.sequenceNumberRange().endingSequenceNumber() != null);
    assertThat(streams.describeStream(it -> it.streamArn(first)).streamDescription().streamStatus())
        .isEqualTo(StreamStatus.DISABLED);
    assertThat(told(reader(table).drain())).isEqualTo("MODIFY 3->");
    var page = streams.listStreams(it -> it.tableName(table).limit(1));
    assertThat(page.lastEvaluatedStreamArn()).isEqualTo(first);
    assertThat(
            streams.listStreams(it -> it.tableName(table).exclusiveStartStreamArn(first)).streams())
        .map(it -> it.streamArn())
        .containsExactly(second);
  }

  @Test
  void anErasureIsARemovalWithoutAnImage() {
    String table = streamed(StreamViewType.NEW_AND_OLD_IMAGES, "pk:S");
    put(table, Map.of("pk", s("a")), "v", n(1));
    http.post("/v1/datastores/" + table + "/rows/a/erase", "").ok();
    assertThat(told(reader(table).drain())).isEqualTo("REMOVE ->");
  }

  @Test
  void theServiceRemovesOnlyItemsWhoseAttributeIsStillDue() {
    String table = streamed(StreamViewType.OLD_IMAGE, "pk:S");
    long now = Instant.now().getEpochSecond();
    Map<String, AttributeValue> kept =
        Map.of(
            "later",
            n(now + 3600),
            "text",
            s("" + (now - 9)),
            "ancient",
            n(1),
            "millis",
            n(now * 1000),
            "huge",
            n("1e100"));
    for (String pk : kept.keySet()) {
      put(table, Map.of("pk", s(pk)), "v", n(now - 9));
      put(table, Map.of("pk", s(pk)), "v", kept.get(pk));
    }
    put(table, Map.of("pk", s("past")), "v", n(now - 9));
    setTtl(table, "v", true);
    put(table, Map.of("pk", s("soon")), "v", n((now + 1) + ".5"));

    StreamReader reader = reader(table);
    eventually()
        .untilAsserted(() ->
            assertThat(reader.drain())
                .filteredOn(it -> it.eventNameAsString().equals("REMOVE"))
                .allMatch(it ->
                    it.userIdentity().type().equals("Service")
                        && it.userIdentity().principalId().equals("dynamodb.amazonaws.com"))
                .map(it -> it.dynamodb().oldImage().get("pk").s())
                .containsExactlyInAnyOrder("past", "soon"));
    assertThat(http.list("/v1/datastores/" + table + "/rows", "cells"))
        .map(it -> it.get("row").asText())
        .containsExactlyInAnyOrderElementsOf(kept.keySet());

    assertThat(invalid(() -> setTtl(table, "v", true))).contains("already enabled");
    assertThat(invalid(() -> setTtl(table, "w", false))).contains("different AttributeName");
    setTtl(table, "v", false);
    assertThat(
            dynamo
                .describeTimeToLive(it -> it.tableName(table))
                .timeToLiveDescription()
                .timeToLiveStatus())
        .isEqualTo(TimeToLiveStatus.DISABLED);
  }

  @Test
  @Tag("slow")
  void expiryKeepsUpWithWritesWhateverThePurgeRate() {
    String table = table("pk:S", "sk:N");
    setTtl(table, "v", true);
    AttributeValue past = n(Instant.now().getEpochSecond() - 9);
    cluster.settings("{\"purgeRate\":100}");
    try {
      for (List<WriteRequest> batch :
          IntStream.range(0, 8000)
              .mapToObj(i -> Map.of("pk", s("a"), "sk", n(i), "v", past))
              .map(item -> WriteRequest.builder().putRequest(it -> it.item(item)).build())
              .gather(Gatherers.windowFixed(25))
              .toList()) {
        dynamo.batchWriteItem(it -> it.requestItems(Map.of(table, batch)));
      }
      eventually().until(() -> dynamo.scan(it -> it.tableName(table).limit(1)).count() == 0);
    } finally {
      cluster.settings("{\"purgeRate\":null}");
    }
  }

  private String streamed(StreamViewType view, String... keys) {
    return table(
        it -> it.streamSpecification(spec -> spec.streamEnabled(true).streamViewType(view)), keys);
  }

  /** Null disables it. */
  private static String switchStream(String table, StreamViewType view) {
    return dynamo
        .updateTable(it ->
            it.tableName(table)
                .streamSpecification(spec -> spec.streamEnabled(view != null).streamViewType(view)))
        .tableDescription()
        .latestStreamArn();
  }

  private static void setTtl(String table, String attribute, boolean enabled) {
    dynamo.updateTimeToLive(it ->
        it.tableName(table)
            .timeToLiveSpecification(spec -> spec.enabled(enabled).attributeName(attribute)));
  }

  private static void put(
      String table, Map<String, AttributeValue> key, String name, AttributeValue value) {
    Map<String, AttributeValue> item = new HashMap<>(key);
    item.put(name, value);
    dynamo.putItem(it -> it.tableName(table).item(item));
  }

  private static StreamReader reader(String table) {
    return new StreamReader(
        streams, dynamo.describeTable(it -> it.tableName(table)).table().latestStreamArn(), 2);
  }

  private static List<String> iterators(
      StreamReader reader, ShardIteratorType type, String number) {
    return reader.shards().stream()
        .map(Shard::shardId)
        .map(id -> reader.iterator(id, type, number))
        .toList();
  }

  private static String read(List<String> iterators) {
    return told(
        iterators.stream()
            .flatMap(at -> streams.getRecords(it -> it.shardIterator(at)).records().stream())
            .toList());
  }

  /** Such as "MODIFY 1->2; REMOVE 2->", with the attribute v of each image. */
  private static String told(List<Record> records) {
    return String.join(
        "; ",
        records.stream()
            .map(it ->
                "%s %s->%s"
                    .formatted(
                        it.eventName(),
                        it.dynamodb().oldImage().getOrDefault("v", n("")).n(),
                        it.dynamodb().newImage().getOrDefault("v", n("")).n()))
            .toList());
  }
}
