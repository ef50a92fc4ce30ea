package dev.cellar.shard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.Split;
import dev.cellar.migration.Samples;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.model.TokenRange;
import dev.cellar.raft.AppliedIndex;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.state.BatchCodec;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.shard.store.Checkpoint;
import dev.cellar.sql.OwnerStamp;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/**
 * Samples of what nodes store, in format 1. Once migrated they must decode to these values in every
 * later version, so the file of samples is only ever added to.
 */
class FormatTest {
  private static final CellKey KEY =
      new CellKey(Bytes.ofLong(-2), Bytes.utf8("röw"), Bytes.utf8("BASE"));
  private static final TokenRange RANGE = new TokenRange(Bytes.ofLong(5), null);
  private static final PartitionNote NOTE = new PartitionNote(44, Bytes.utf8("cursor"));
  private static final PartitionState PART =
      new PartitionState(
          9,
          RANGE,
          List.of(new PartitionState.Segment(3, 40)),
          PartitionState.Status.FENCED,
          new PartitionState.Transfer(12, "s2"),
          new PartitionState.Extent(50, 1000, 70, 20, 2, PartitionState.Extent.HIDING_UNFIXED),
          Map.of("group/g", NOTE),
          List.of());
  private static final DatastoreDefinition DEFINITION =
      new DatastoreDefinition(1, "trips", 2, DatastoreSettings.of(Partitioning.LOOKUP, 32));

  private static final EffectBatch BATCH =
      new EffectBatch(
          new EffectBatch.Id(3, 8),
          new EffectBatch.Id(2, 7),
          60,
          List.of(
              new Effect.Define(DEFINITION),
              new Effect.SetPart(1, PART),
              new Effect.Append(1, new CellVersion(KEY, 4, 9, 51, 99, 4, Bytes.utf8("1.10"))),
              new Effect.Append(1, new CellVersion(KEY, 5, 9, 52, 0, 0, null)),
              new Effect.Remember(
                  new RequestRecord(
                      Bytes.ofLong(6), RequestId.Lifetime.DAY, KEY.token(), 9, 52, 5, -1)),
              new Effect.Reach(1, 9, 53),
              new Effect.Remove(1, 9, List.of(new Slot(3, 10, 80)), List.of(KEY), 10, 1),
              new Effect.SetNote(1, 9, "group/h", NOTE),
              new Effect.EndMove(11),
              new Effect.ForgetPart(1, 8),
              new Effect.Drop(7)));

  private static final Checkpoint CHECKPOINT =
      new Checkpoint(
          Rig.GROUP, new AppliedIndex(3, 17, Bytes.utf8("voters")), ShardState.EMPTY.after(BATCH));

  private static final Catalog CATALOG =
      Catalog.founded("c-1", "127.0.0.1:7070", "a", "z")
          .edit()
          .put(new ClusterSettings(3, "auto", 300, "22:00-06:00 UTC", 1024, 0.05, 86, 100, 0))
          .put(
              new DatastoreDescriptor(
                  1,
                  "trips",
                  0,
                  DatastoreDescriptor.State.READY,
                  2,
                  DEFINITION.settings(),
                  Map.of("a", Bytes.utf8("b")),
                  List.of(new Partition(9, RANGE, "s1", "s2"))))
          .put(new Move(12, 1, 9, "s1", "s2", Move.Phase.COPYING))
          .put(new Split(1, 9, Bytes.ofLong(7), 13, 14))
          .log(5, "join", "n1 joined")
          .done();

  @Test
  void logEntriesCatalogsAndIdentitiesDecode() throws IOException {
    Map<String, Bytes> samples = samples();
    assertThat(BatchCodec.decode(ByteBuffer.wrap(samples.get("log-entry").array())))
        .isEqualTo(BATCH);
    assertThat(WireCodec.decode(samples.get("catalog-value"), Catalog.class)).isEqualTo(CATALOG);
    assertThat(WireCodec.decode(samples.get("identity"), OwnerStamp.class))
        .isEqualTo(OwnerStamp.of("c-1", "n1", "127.0.0.1:7070"));
    assertThat(Checkpoint.decode(samples)).contains(CHECKPOINT);
  }

  @Test
  void requestIdsKeepTheirDigestsAndFingerprints() throws IOException {
    assertThat(new RequestId("key", RequestId.Lifetime.DAY).digest(1, KEY))
        .isEqualTo(samples().get("digest"));
    assertThat(
            Bytes.ofLong(
                CellOp.put(KEY, Bytes.utf8("1"), new Condition(Condition.Kind.AT, List.of(5L)))
                    .fingerprint()))
        .isEqualTo(samples().get("fingerprint"));
  }

  @Test
  void aNewerFormatIsRefused() {
    byte[] entry = BatchCodec.encode(BATCH).array();
    entry[0]++;
    assertThatThrownBy(() -> BatchCodec.decode(ByteBuffer.wrap(entry)))
        .hasMessageContaining("format 3");
  }

  @Test
  void formatOneIsReadOnlyThroughTheMigration() {
    byte[] entry = BatchCodec.encode(BATCH).array();
    entry[0] = 1;
    assertThatThrownBy(() -> BatchCodec.decode(ByteBuffer.wrap(entry)))
        .hasMessageContaining("format 1");
  }

  private static Map<String, Bytes> samples() throws IOException {
    Properties hex = new Properties();
    try (InputStream file = FormatTest.class.getResourceAsStream("format-1.properties")) {
      hex.load(file);
    }
    return hex.stringPropertyNames().stream()
        .collect(
            Collectors.toMap(
                name -> name,
                name ->
                    Samples.convert(
                        name, Bytes.wrap(HexFormat.of().parseHex(hex.getProperty(name))))));
  }
}
