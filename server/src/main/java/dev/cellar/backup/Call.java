package dev.cellar.backup;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.DatastoreSettings;
import dev.cellar.cell.TokenRange;
import dev.cellar.cell.Wire;
import dev.cellar.leaderless.Leaderless;
import dev.cellar.raft.Message;
import dev.cellar.shard.Changes;
import dev.cellar.shard.EraseRow;
import dev.cellar.shard.Note;
import dev.cellar.shard.Part;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One step of a backup or a restore. Any node takes it, and it can always be repeated. */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
public sealed interface Call<R> extends Message<R>
    permits Call.BeginSession,
        Call.RenewSession,
        Call.EndSession,
        Call.StageDatastore,
        Call.PublishDatastores,
        Call.HoldParts,
        Call.ReadPart,
        Call.LoadPart,
        Call.SealPart,
        Call.ScanRing,
        Call.LoadRing {
  /** Leaves room for the largest cell. */
  int MAX_BYTES = 20 << 20;

  /** The type that {@link Wire} needs to encode or decode the reply. */
  default Type replyType() {
    return Wire.typeArgument(getClass(), Call.class);
  }

  /** A call for the shard that owns a token. */
  interface ToShard {
    long session();

    long datastore();

    Bytes token();
  }

  /** Opens a session. Whatever it holds or stages is let go when it ends or falls silent. */
  record BeginSession() implements Call<Inventory> {}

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
      List<Datastore> datastores) {}

  /** Keeps a session alive. */
  record RenewSession(long session) implements Call<Boolean> {}

  /** Ends a session. */
  record EndSession(long session) implements Call<Boolean> {}

  /** Creates a hidden datastore and gives its id. In leader mode each range is a partition. */
  record StageDatastore(
      long session, String name, long owner, DatastoreSettings settings, List<TokenRange> ranges)
      implements Call<Long> {}

  /** Gives all of a session's hidden datastores their names and attachments, at once. */
  record PublishDatastores(long session, Map<Long, Map<String, Bytes>> attachments)
      implements Call<Boolean> {}

  /** Stops purging in the token's partition, and in some of the shard's that follow it. */
  record HoldParts(long session, long datastore, Bytes token) implements Call<Held>, ToShard {}

  /** Partitions that are now held, as they were at that time on the shard's clock. */
  record Held(long clock, List<RangeNotes> parts) {}

  /** What upper layers keep with a partition. */
  record RangeNotes(TokenRange range, Map<String, Note> notes) {}

  /** Reads a held partition after a position, once the shard's clock has reached the cut. */
  record ReadPart(long session, long datastore, Bytes token, long after, long cut)
      implements Call<Page>, ToShard {
    @Override
    public boolean readOnly() {
      return true;
    }
  }

  /**
   * Some of a partition's changes.
   *
   * @param clock the shard's, which never falls inside an atomic batch
   * @param hidingThrough as in {@link Part.Extent}
   * @param lastErasure changes whenever an erasure removes versions
   */
  record Page(
      TokenRange range,
      Changes changes,
      long clock,
      Losses losses,
      long hidingThrough,
      long lastErasure) {}

  /**
   * How far purging has got in a partition, as in {@link Part.Extent}.
   *
   * @param erasedAt the time of its last erasure in format 1, which left no record of the row
   */
  record Losses(long purgedThrough, long purgedVersion, long erasedAt) {
    static final Losses NONE = new Losses(0, 0, 0);

    static Losses of(Part part) {
      Note erased = part.notes().get(EraseRow.TRACE);
      return new Losses(
          part.extent().purgedThrough(),
          part.extent().purgedVersion(),
          erased == null ? 0 : erased.value().leadingLong());
    }
  }

  /** Appends versions, oldest first, to one held partition of a hidden datastore. */
  record LoadPart(long session, long datastore, Bytes token, List<Cell> cells)
      implements Call<Boolean>, ToShard {}

  /** Ends the loading of a partition, and lets it be purged. */
  record SealPart(
      long session,
      long datastore,
      Bytes token,
      long clock,
      Losses losses,
      long hidingThrough,
      Map<String, Note> notes)
      implements Call<Boolean>, ToShard {}

  /** Reads a page of a leaderless datastore's versions, in order of key. */
  record ScanRing(long datastore, Leaderless.@Nullable Mark after)
      implements Call<Leaderless.Versions> {
    @Override
    public boolean readOnly() {
      return true;
    }
  }

  /** Stores versions, with their own stamps, in a hidden leaderless datastore. */
  record LoadRing(long session, long datastore, List<Cell> cells) implements Call<Boolean> {}
}
