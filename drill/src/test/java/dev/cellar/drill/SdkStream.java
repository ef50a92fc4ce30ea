package dev.cellar.drill;

import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import software.amazon.awssdk.services.dynamodb.model.GetRecordsResponse;
import software.amazon.awssdk.services.dynamodb.model.Shard;
import software.amazon.awssdk.services.dynamodb.model.ShardIteratorType;
import software.amazon.awssdk.services.dynamodb.model.StreamDescription;
import software.amazon.awssdk.services.dynamodb.streams.DynamoDbStreamsClient;

/** Follows a table's stream as AWS's readers do: each shard once, after its parent has ended. */
final class SdkStream {
  private static final int PAGE = 50;

  private final String arn;
  private final Journal journal;
  private final List<Images> received = new ArrayList<>();
  private final Deque<String> open = new ArrayDeque<>();
  private final Set<String> ended = ConcurrentHashMap.newKeySet();
  private final Map<String, String> iterators = new HashMap<>();
  private boolean listed;

  /** How many shards in a row have had nothing new. */
  private int idle;

  /** What one record says. */
  record Images(SdkItem before, SdkItem after) {}

  SdkStream(String arn, Journal journal) {
    this.arn = arn;
    this.journal = journal;
  }

  /** Unlike the feed, a stream repeats nothing: each record goes on from its item's last. */
  static List<Violation> check(List<Images> records, List<Version> stored) {
    List<Violation> found =
        Deliveries.check(
            Check.STREAM, records.stream().map(it -> it.after.whole()).toList(), stored);
    Map<String, SdkItem> latest = new HashMap<>();
    for (Images record : records) {
      SdkItem last = latest.getOrDefault(record.after.id(), SdkItem.absent(record.after.id()));
      if (!record.before.equals(last) || record.after.version() != last.version() + 1) {
        found.add(Violation.of(Check.STREAM, "%s came after %s", record, last));
      }
      latest.put(record.after.id(), record.after);
    }
    return found;
  }

  /** Reads a page of the shard whose turn it is. */
  synchronized void step(DynamoDbStreamsClient client) {
    if (!listed) {
      list(client);
    }
    String shard = open.remove();
    open.add(shard);
    int idleBefore = idle;
    idle = 0;
    String iterator = iterators.computeIfAbsent(shard, _ -> start(client, shard));
    GetRecordsResponse page = client.getRecords(it -> it.shardIterator(iterator).limit(PAGE));
    for (var record : page.records()) {
      String id = record.dynamodb().keys().get("id").s();
      received.add(
          new Images(
              SdkItem.of(id, record.dynamodb().oldImage()),
              SdkItem.of(id, record.dynamodb().newImage())));
      journal.noteNow(shard + " gave " + received.getLast());
    }
    iterators.put(shard, page.nextShardIterator());
    if (page.nextShardIterator() == null) {
      open.remove(shard);
      ended.add(shard);
      listed = false;
    } else if (page.records().isEmpty()) {
      idle = idleBefore + 1;
    }
  }

  /** Whether every open shard has had nothing new since {@link #doubtCaughtUp}. */
  synchronized boolean caughtUp() {
    return listed && idle >= open.size();
  }

  synchronized void doubtCaughtUp() {
    idle = 0;
  }

  synchronized List<Images> received() {
    return List.copyOf(received);
  }

  int endedShards() {
    return ended.size();
  }

  private void list(DynamoDbStreamsClient client) {
    String after = null;
    do {
      String start = after;
      StreamDescription page =
          client
              .describeStream(it -> it.streamArn(arn).exclusiveStartShardId(start))
              .streamDescription();
      page.shards().stream()
          .filter(it -> it.parentShardId() == null || ended.contains(it.parentShardId()))
          .map(Shard::shardId)
          .filter(id -> !ended.contains(id) && !open.contains(id))
          .forEach(open::add);
      after = page.lastEvaluatedShardId();
    } while (after != null);
    listed = true;
  }

  private String start(DynamoDbStreamsClient client, String shard) {
    return client
        .getShardIterator(it ->
            it.streamArn(arn).shardId(shard).shardIteratorType(ShardIteratorType.TRIM_HORIZON))
        .shardIterator();
  }
}
