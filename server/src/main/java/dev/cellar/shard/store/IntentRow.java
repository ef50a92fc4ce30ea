package dev.cellar.shard.store;

import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A piece of an encoded intent, as a row of the state's table, whose values are small. */
record IntentRow(long partition, long prepared, int number, Bytes piece) {
  static final String PREFIX = "intent/";

  private static final int PIECE_BYTES = 1_000_000;

  static void addAll(PartitionState part, Map<String, Object> rows) {
    for (Intent intent : part.intents()) {
      byte[] whole = WireCodec.encode(intent).array();
      for (int number = 0, at = 0; at < whole.length; number++, at += PIECE_BYTES) {
        byte[] piece = Arrays.copyOfRange(whole, at, Math.min(whole.length, at + PIECE_BYTES));
        rows.put(
            PREFIX + part.id() + "/" + intent.prepared() + "/" + number,
            new IntentRow(part.id(), intent.prepared(), number, Bytes.wrap(piece)));
      }
    }
  }

  /** Each partition's intents, oldest first. */
  static Map<Long, List<Intent>> join(Stream<IntentRow> rows) {
    Map<Long, Map<Long, ByteArrayOutputStream>> joined = new HashMap<>();
    rows.sorted(Comparator.comparingInt(IntentRow::number))
        .forEachOrdered(row ->
            joined
                .computeIfAbsent(row.partition, _ -> new TreeMap<>())
                .computeIfAbsent(row.prepared, _ -> new ByteArrayOutputStream())
                .writeBytes(row.piece.array()));
    Map<Long, List<Intent>> intents = new HashMap<>();
    joined.forEach((partition, encoded) ->
        intents.put(
            partition,
            encoded.values().stream()
                .map(it -> WireCodec.decode(Bytes.wrap(it.toByteArray()), Intent.class))
                .toList()));
    return intents;
  }
}
