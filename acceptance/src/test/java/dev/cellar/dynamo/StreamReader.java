package dev.cellar.dynamo;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.dynamodb.model.GetRecordsResponse;
import software.amazon.awssdk.services.dynamodb.model.Record;
import software.amazon.awssdk.services.dynamodb.model.Shard;
import software.amazon.awssdk.services.dynamodb.model.ShardIteratorType;
import software.amazon.awssdk.services.dynamodb.model.StreamDescription;
import software.amazon.awssdk.services.dynamodb.streams.DynamoDbStreamsClient;

/** Reads a stream as AWS's readers do: each shard once, and only after its parent has ended. */
final class StreamReader {
  final List<Record> records = new ArrayList<>();

  private final DynamoDbStreamsClient streams;
  private final String arn;
  private final int limit;
  private final Map<String, String> iterators = new HashMap<>();
  private final Set<String> ended = new HashSet<>();

  StreamReader(DynamoDbStreamsClient streams, String arn, int limit) {
    this.streams = streams;
    this.arn = arn;
    this.limit = limit;
  }

  /** A client that reads no settings of this machine, and calls only this node. */
  static DynamoDbStreamsClient client(String address) {
    System.setProperty("aws.disableEc2Metadata", "true");
    return DynamoDbStreamsClient.builder()
        .endpointOverride(URI.create("http://" + address))
        .region(Region.US_EAST_1)
        .defaultsMode(DefaultsMode.LEGACY)
        .credentialsProvider(
            StaticCredentialsProvider.create(AwsBasicCredentials.create("dummy", "dummy")))
        .overrideConfiguration(it -> it.defaultProfileFile(ProfileFile.aggregator().build()))
        .httpClientBuilder(DynamoTestBase.transport())
        .build();
  }

  /** All of them, two to a page. */
  List<Shard> shards() {
    List<Shard> shards = new ArrayList<>();
    String after = null;
    do {
      String start = after;
      StreamDescription page =
          streams
              .describeStream(it -> it.streamArn(arn).limit(2).exclusiveStartShardId(start))
              .streamDescription();
      shards.addAll(page.shards());
      after = page.lastEvaluatedShardId();
    } while (after != null);
    return shards;
  }

  /** Takes one page of each shard whose turn it is, and says whether that brought anything. */
  boolean poll() {
    int before = records.size() + ended.size();
    for (Shard shard : shards()) {
      String id = shard.shardId();
      if (!ended.contains(id)
          && (shard.parentShardId() == null || ended.contains(shard.parentShardId()))) {
        String iterator =
            iterators.computeIfAbsent(id, _ -> iterator(id, ShardIteratorType.TRIM_HORIZON, null));
        GetRecordsResponse page = streams.getRecords(it -> it.shardIterator(iterator).limit(limit));
        assertThat(page.records()).hasSizeLessThanOrEqualTo(limit);
        assertThat(page.records()).map(it -> it.dynamodb().sequenceNumber()).isSorted();
        records.addAll(page.records());
        iterators.put(id, page.nextShardIterator());
        if (page.nextShardIterator() == null) {
          ended.add(id);
        }
      }
    }
    return records.size() + ended.size() > before;
  }

  /** All records so far. */
  List<Record> drain() {
    for (boolean more = true; more; ) {
      more = poll();
    }
    return records;
  }

  String iterator(String shard, ShardIteratorType type, String sequenceNumber) {
    return streams
        .getShardIterator(it ->
            it.streamArn(arn).shardId(shard).shardIteratorType(type).sequenceNumber(sequenceNumber))
        .shardIterator();
  }
}
