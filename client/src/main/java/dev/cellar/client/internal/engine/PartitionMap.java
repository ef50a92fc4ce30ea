package dev.cellar.client.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.api.ShardKeys;
import java.net.URI;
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
    boolean range = partitioning.equals("range");
    if (!range && !partitioning.equals("hash")) {
      return null;
    }
    Map.Entry<byte[], Shard> entry =
        shardsByFirstToken.floorEntry(ShardKeys.token(row.getBytes(UTF_8), delimiter, range));
    return entry == null ? null : entry.getValue();
  }

  /**
   * A shard of the datastore that has a leader, or null. A call on no one row saves a hop there for
   * each cell of that shard. Different numbers spread over the shards by their partitions.
   */
  @Nullable Shard someShard(int number) {
    List<Shard> led = shardsByFirstToken.values().stream().filter(it -> it.leader != null).toList();
    return led.isEmpty() ? null : led.get(number % led.size());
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
