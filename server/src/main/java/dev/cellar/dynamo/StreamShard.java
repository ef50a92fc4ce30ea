package dev.cellar.dynamo;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.feed.ListLineages;
import dev.cellar.feed.PartitionPage;
import dev.cellar.http.JsonFields;
import dev.cellar.item.DynamoException;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.partitions.Lineage;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A shard of a stream: one partition, from the split that made it to the split that ended it. A
 * move changes nothing about it.
 *
 * @param start its records follow this position
 * @param end no record follows this position, which is {@link PartitionPage#OPEN} while it is open
 */
record StreamShard(
    String id, @Nullable String parent, long partition, TokenRange range, long start, long end) {
  private static final Pattern ID = Pattern.compile("shardId-[0-9]{20}-([0-9a-f]{8,15})");

  /** Makes a sequence number as long as DynamoDB's, with no leading zero for a reader to drop. */
  private static final BigInteger SEQUENCE_BASE = BigInteger.TEN.pow(20);

  /** A stream's shards that can still be read, in order of id, and so parents first. */
  static List<StreamShard> allOf(TableStream stream, List<ListLineages.Line> lines) {
    Map<String, StreamShard> byId = new TreeMap<>();
    for (ListLineages.Line line : lines) {
      List<Lineage.Ancestor> chain = new ArrayList<>(line.lineage().ancestors());
      chain.add(new Lineage.Ancestor(line.id(), line.range(), PartitionPage.OPEN));
      long horizon = line.clock() - TableStream.KEPT_MICROS;
      long start = stream.start();
      String parent = null;
      for (Lineage.Ancestor partition : chain) {
        long end = Math.min(partition.end(), stream.end());
        if (start < end) {
          long begun = Math.max(start, stream.spec().enabled());
          String id = "shardId-%020d-%08x".formatted(begun / 1000, partition.id());
          if (end > horizon) {
            byId.putIfAbsent(
                id, new StreamShard(id, parent, partition.id(), partition.range(), start, end));
            parent = id;
          }
          start = end;
        }
      }
    }
    return List.copyOf(byId.values());
  }

  /** The partition that a shard's id names, or 0. */
  static long partitionIn(String id) {
    Matcher parts = ID.matcher(id);
    return parts.matches() ? Long.parseLong(parts.group(1), 16) : 0;
  }

  static String sequenceNumber(long position) {
    return SEQUENCE_BASE.add(BigInteger.valueOf(position)).toString();
  }

  /** The position of one of this shard's sequence numbers, which cannot be after {@code now}. */
  long position(String sequenceNumber, long now) {
    if (sequenceNumber.chars().allMatch(it -> it >= '0' && it <= '9')) {
      BigInteger position = new BigInteger(sequenceNumber).subtract(SEQUENCE_BASE);
      if (position.compareTo(BigInteger.valueOf(start)) > 0
          && position.compareTo(BigInteger.valueOf(Math.min(end, now + 1))) <= 0) {
        return position.longValueExact();
      }
    }
    throw DynamoException.validation("Invalid SequenceNumber for the shard " + id);
  }

  JsonNode toJson() {
    ObjectNode json = JsonFields.MAPPER.createObjectNode().put("ShardId", id);
    ObjectNode numbers =
        json.putObject("SequenceNumberRange")
            .put("StartingSequenceNumber", sequenceNumber(start + 1));
    if (end != PartitionPage.OPEN) {
      numbers.put("EndingSequenceNumber", sequenceNumber(end));
    }
    return parent == null ? json : json.put("ParentShardId", parent);
  }
}
