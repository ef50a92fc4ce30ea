package dev.cellar.backup;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.leaderless.coordinator.LeaderlessCells;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.PartitionChanges;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One step of a backup or a restore. Any node takes it, and it can always be repeated. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface BackupCall<R> extends Message<R> {
  /** Leaves room for the largest cell. */
  int MAX_BYTES = 20 << 20;

  /** The type that {@link WireCodec} needs to encode or decode the reply. */
  default Type replyType() {
    return WireCodec.typeArgument(getClass(), BackupCall.class);
  }

  /** A call that a backup makes, which changes no cell or datastore. The others take an admin. */
  interface OfBackup {}

  /** A call for the shard that owns a token. */
  interface ToShard {
    long session();

    long datastore();

    Bytes token();
  }

  /**
   * Opens a session. Whatever it holds or stages is let go when it ends or falls silent.
   *
   * @param beginsBackup whether it is the first of a backup command, which is an event
   */
  @JsonTypeName("BeginSession")
  record BeginSession(boolean beginsBackup) implements BackupCall<Inventory>, OfBackup {}

  /**
   * What the cluster had as a session began.
   *
   * @param recovered the time of the last recovery, which may have lost writes, or 0
   */
  record Inventory(
      long session,
      String cluster,
      long time,
      int activeNodes,
      long recovered,
      List<DatastoreDescriptor> datastores) {}

  /** Keeps a session alive. */
  @JsonTypeName("RenewSession")
  record RenewSession(long session) implements BackupCall<Boolean>, OfBackup {}

  /** Ends a session, unless it has hidden datastores. */
  @JsonTypeName("EndSession")
  record EndSession(long session) implements BackupCall<Boolean>, OfBackup {}

  /** Ends a session, and drops its hidden datastores. */
  @JsonTypeName("EndRestore")
  record EndRestore(long session) implements BackupCall<Boolean> {}

  /** Tells the cluster that a run has finished, for its status and its metrics. */
  @JsonTypeName("RecordBackup")
  record RecordBackup(long session, long cut) implements BackupCall<Boolean>, OfBackup {}

  /** Creates a hidden datastore and gives its id. In leader mode each range is a partition. */
  @JsonTypeName("StageDatastore")
  record StageDatastore(
      long session, String name, long owner, DatastoreSettings settings, List<TokenRange> ranges)
      implements BackupCall<Long> {}

  /** Gives all of a session's hidden datastores their names and attachments, at once. */
  @JsonTypeName("PublishDatastores")
  record PublishDatastores(long session, Map<Long, Map<String, Bytes>> attachments)
      implements BackupCall<Boolean> {}

  /** Stops purging in the token's partition, and in some of the shard's that follow it. */
  @JsonTypeName("HoldParts")
  record HoldParts(long session, long datastore, Bytes token)
      implements BackupCall<Held>, ToShard, OfBackup {}

  /** Partitions that are now held, as they were at that time on the shard's clock. */
  record Held(long clock, List<RangeNotes> parts) {}

  /** What upper layers keep with a partition. */
  record RangeNotes(TokenRange range, Map<String, PartitionNote> notes) {}

  /**
   * Takes the latest of the shards' clocks as the cut, and moves them all up to it. A transaction
   * that begins after that commits after the cut.
   */
  @JsonTypeName("ChooseCut")
  record ChooseCut(long earliest) implements BackupCall<Cut>, OfBackup {}

  /** A cut, and the datastores that there were once every shard had reached it. */
  record Cut(long time, List<DatastoreDescriptor> datastores) {}

  /** Reads a held partition after a position, once it has every version up to the cut's time. */
  @JsonTypeName("ReadPart")
  record ReadPart(long session, long datastore, Bytes token, long after, long cut)
      implements BackupCall<Page>, Query<Page>, ToShard, OfBackup {}

  /**
   * Some of a partition's changes.
   *
   * @param clock the shard's, which never falls inside an atomic batch
   * @param hidingThrough as in {@link PartitionState.Extent}
   * @param lastErasure changes whenever an erasure removes versions
   */
  record Page(
      TokenRange range,
      PartitionChanges changes,
      long clock,
      Losses losses,
      long hidingThrough,
      long lastErasure) {}

  /**
   * How far purging has got in a partition, as in {@link PartitionState.Extent}.
   *
   * @param erasedAt the time of its last erasure in format 1, which left no record of the row
   */
  record Losses(long purgedThrough, long purgedVersion, long erasedAt) {
    static final Losses NONE = new Losses(0, 0, 0);

    static Losses of(PartitionState partition) {
      PartitionNote erased = partition.notes().get(EraseRow.TRACE);
      return new Losses(
          partition.extent().purgedThrough(),
          partition.extent().purgedVersion(),
          erased == null ? 0 : erased.value().leadingLong());
    }
  }

  /** Appends versions, oldest first, to one held partition of a hidden datastore. */
  @JsonTypeName("LoadPart")
  record LoadPart(long session, long datastore, Bytes token, List<CellVersion> cells)
      implements BackupCall<Boolean>, ToShard {}

  /** Ends the loading of a partition, and lets it be purged. */
  @JsonTypeName("SealPart")
  record SealPart(
      long session,
      long datastore,
      Bytes token,
      long clock,
      Losses losses,
      long hidingThrough,
      Map<String, PartitionNote> notes)
      implements BackupCall<Boolean>, ToShard {}

  /** Reads a page of a leaderless datastore's versions, in order of key. */
  @JsonTypeName("ScanRing")
  record ScanRing(long datastore, LeaderlessCells.@Nullable Mark after)
      implements BackupCall<LeaderlessCells.Versions>, Query<LeaderlessCells.Versions>, OfBackup {}

  /** Stores versions, with their own stamps, in a hidden leaderless datastore. */
  @JsonTypeName("LoadRing")
  record LoadRing(long session, long datastore, List<CellVersion> cells)
      implements BackupCall<Boolean> {}
}
