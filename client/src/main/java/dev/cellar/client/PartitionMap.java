package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Which shard holds each row of one datastore. It is only a hint: nodes forward what is not theirs.
 */
record PartitionMap(
    long epoch,
    String partitioning,
    @Nullable String delimiter,
    NavigableMap<byte[], Shard> shardsByFirstToken,
    List<String> nodes) {

  /** Nodes are named by their base URLs. */
  record Shard(String id, @Nullable String leader, List<String> replicas) {}

  static PartitionMap parse(JsonNode map, String scheme) {
    Map<String, Shard> shards = new HashMap<>();
    for (Map.Entry<String, JsonNode> entry : map.required("shards").properties()) {
      String leader = entry.getValue().path("leader").textValue();
      shards.put(
          entry.getKey(),
          new Shard(
              entry.getKey(),
              leader == null ? null : url(leader, scheme).orElse(null),
              urls(entry.getValue().path("replicas"), scheme)));
    }
    NavigableMap<byte[], Shard> byFirstToken = new TreeMap<>(Arrays::compareUnsigned);
    for (JsonNode partition : map.required("partitions")) {
      String id = partition.path("shard").asText();
      byFirstToken.put(
          HexFormat.of().parseHex(partition.required("from").asText()),
          shards.getOrDefault(id, new Shard(id, null, List.of())));
    }
    return new PartitionMap(
        map.path("epoch").asLong(),
        map.path("partitioning").asText(),
        map.path("shardKeyDelimiter").textValue(),
        byFirstToken,
        urls(map.path("nodes"), scheme));
  }

  /** The row's shard, or null where only the cluster can tell. */
  @Nullable Shard shardOf(String row) {
    byte[] token = token(row);
    Map.Entry<byte[], Shard> entry = token == null ? null : shardsByFirstToken.floorEntry(token);
    return entry == null ? null : entry.getValue();
  }

  /** Nodes cut range tokens at 512 bytes. No boundary is longer, so that changes no answer here. */
  byte @Nullable [] token(String row) {
    return switch (partitioning) {
      case "hash" ->
          ByteBuffer.allocate(Long.BYTES)
              .putLong(Hashing.xxh3_64().hashBytesToLong(shardKey(row, false)))
              .array();
      case "range" -> shardKey(row, true);
      default -> null;
    };
  }

  private byte[] shardKey(String row, boolean withDelimiter) {
    if (delimiter == null || !row.contains(delimiter)) {
      return row.getBytes(UTF_8);
    }
    int end = row.indexOf(delimiter) + (withDelimiter ? delimiter.length() : 0);
    return row.substring(0, end).getBytes(UTF_8);
  }

  private static List<String> urls(JsonNode addresses, String scheme) {
    return addresses
        .valueStream()
        .flatMap(address -> url(address.asText(), scheme).stream())
        .toList();
  }

  /** Leaves out what the JDK cannot connect to, such as a host name with an underscore. */
  private static Optional<String> url(String address, String scheme) {
    return Optional.of(scheme + "://" + address).filter(url -> URI.create(url).getHost() != null);
  }
}
