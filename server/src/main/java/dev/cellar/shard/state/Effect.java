package dev.cellar.shard.state;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.RequestRecord;
import dev.cellar.sql.EntryTable;
import dev.cellar.sql.Slot;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A change that a leader has decided. Replicas apply it and decide nothing. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface Effect {
  /** Roughly its size in the log. */
  default long bytes() {
    return 128;
  }

  /** Adds a version. */
  @JsonTypeName("Append")
  record Append(long datastore, CellVersion cell) implements Effect {
    @Override
    public long bytes() {
      return 64L + cell.weight();
    }
  }

  /** Keeps the result of a write for its retries. */
  @JsonTypeName("Remember")
  record Remember(RequestRecord request) implements Effect {
    @Override
    public long bytes() {
      return 96L + request.token().length();
    }
  }

  /** Gives a position to something that is not a cell, so that a move takes it along. */
  @JsonTypeName("Reach")
  record Reach(long datastore, long partition, long position) implements Effect {}

  /**
   * Deletes versions from a partition.
   *
   * @param emptied the cells that are left with no version
   * @param purgedThrough raises the partition's purge mark, unless 0
   * @param purgedVersion the highest version that any emptied cell had
   */
  @JsonTypeName("Remove")
  record Remove(
      long datastore,
      long partition,
      List<Slot> slots,
      List<CellKey> emptied,
      long purgedThrough,
      long purgedVersion)
      implements Effect {
    @Override
    public long bytes() {
      return 32L * slots.size()
          + emptied.stream()
              .mapToLong(
                  key -> 16 + key.token().length() + key.row().length() + key.column().length())
              .sum();
    }
  }

  /**
   * Changes the numbers and bodies of stored changes, each in its own slot. No cell's live version
   * changes by it.
   *
   * @param slots what they weighed before
   */
  @JsonTypeName("Rewrite")
  record Rewrite(long datastore, long partition, List<Slot> slots, List<CellVersion> cells)
      implements Effect {
    @Override
    public long bytes() {
      return 128 + cells.stream().mapToLong(cell -> 64 + cell.weight()).sum();
    }

    long freedBytes() {
      return slots.stream().mapToLong(Slot::weight).sum()
          - cells.stream().mapToLong(CellVersion::weight).sum();
    }
  }

  /** Adds entries to a partition of an index, and removes others. They are in key order. */
  @JsonTypeName("PutEntries")
  record PutEntries(long datastore, long partition, IndexEntries entries) implements Effect {
    @Override
    public long bytes() {
      return 128 + 2 * entries.weight(); // They take more room in memory than in the log.
    }
  }

  /** Deletes entries that are of no more use from a partition of an index. */
  @JsonTypeName("PurgeEntries")
  record PurgeEntries(long datastore, long partition, EntryTable.Purge purge, long freedBytes)
      implements Effect {
    @Override
    public long bytes() {
      return 8192;
    }
  }

  /** Sets a partition's {@link PartitionState.Extent#hidingThrough}. */
  @JsonTypeName("SetHiding")
  record SetHiding(long datastore, long partition, long through) implements Effect {}

  /** Sets a partition's note, or deletes it if null. */
  @JsonTypeName("SetNote")
  record SetNote(long datastore, long partition, String name, @Nullable PartitionNote note)
      implements Effect {
    @Override
    public long bytes() {
      return 128L + (note == null ? 0 : note.value().length());
    }
  }

  /** Adds a transaction's intent to a partition. */
  @JsonTypeName("Lock")
  record Lock(long datastore, long partition, Intent intent) implements Effect {
    @Override
    public long bytes() {
      return intent.bytes();
    }
  }

  /** Removes the intent that was prepared at a position. If it committed, its versions follow. */
  @JsonTypeName("Unlock")
  record Unlock(long datastore, long partition, long prepared) implements Effect {}

  /** Makes a datastore known, or changes its definition. */
  @JsonTypeName("Define")
  record Define(DatastoreDefinition definition) implements Effect {}

  /** Forgets a datastore for good. */
  @JsonTypeName("Drop")
  record Drop(long datastore) implements Effect {}

  /** Sets a partition's record, in the place of any that it overlaps. */
  @JsonTypeName("SetPart")
  record SetPart(long datastore, PartitionState part) implements Effect {
    @Override
    public long bytes() {
      return 1280
          + part.intentBytes()
          + part.notes().values().stream().mapToLong(note -> 128 + note.value().length()).sum();
    }
  }

  /** Forgets a released partition whose rows are gone. */
  @JsonTypeName("ForgetPart")
  record ForgetPart(long datastore, long partition) implements Effect {}

  /** Records that a move is over here, so that none of its steps can begin it again. */
  @JsonTypeName("EndMove")
  record EndMove(long move) implements Effect {}
}
