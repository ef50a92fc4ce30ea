package dev.cellar.consumer;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a {@link GroupProgress} in two notes. The summary changes with every batch; the rows that
 * are blocked have their own, since a note is rewritten whole.
 */
public final class GroupNotes {
  static final String PARKED = "parked/";

  /** For all groups together. A split puts all of a partition's notes in one log entry, twice. */
  private static final long MAX_PARKED_BYTES = 4 << 20;

  /** Decoded notes, for as long as the notes themselves are in use. Polls look at many. */
  private static final Cache<PartitionNote, Object> DECODED =
      Caffeine.newBuilder().weakKeys().build();

  /** A group's main note, which alone says whether there is work. */
  record Summary(
      GroupProgress.Terms terms,
      DeliveryCursor main,
      @JsonProperty("turn") NextDelivery next,
      boolean catchingUp) {
    /** From when a poll has something to do in the partition, if ever. */
    long due(PartitionState partition) {
      boolean work =
          terms.purged()
              || catchingUp
              || next.lease() != null
              || main.after() < partition.extent().lastPosition();
      return work && !terms.paused() ? next.due() : Long.MAX_VALUE;
    }
  }

  private record BlockedRows(List<BlockedRow> rows) {}

  private GroupNotes() {}

  /** The names of the groups that have notes. */
  static List<String> groups(Map<String, PartitionNote> notes) {
    return notes.keySet().stream()
        .filter(name -> name.startsWith(GroupDescriptor.PREFIX))
        .map(name -> name.substring(GroupDescriptor.PREFIX.length()))
        .toList();
  }

  /** Empty if there is no note, or only that of an earlier group with the same name. */
  static Optional<Summary> summary(PartitionState partition, GroupDescriptor group) {
    return summary(partition.notes(), group.name())
        .filter(it -> it.terms.edition().created() == group.edition().created());
  }

  static Optional<Summary> summary(Map<String, PartitionNote> notes, String group) {
    return decode(notes.get(GroupDescriptor.PREFIX + group), Summary.class);
  }

  public static Optional<GroupProgress> progress(PartitionState partition, GroupDescriptor group) {
    return summary(partition, group)
        .flatMap(_ -> progress(partition.notes(), group.name(), partition.range()));
  }

  /** The child of a split inherits its sibling's rows too, which are left out here. */
  static Optional<GroupProgress> progress(
      Map<String, PartitionNote> notes, String group, TokenRange range) {
    return summary(notes, group)
        .map(it ->
            new GroupProgress(
                it.terms,
                it.main,
                it.next,
                blocked(notes, group).stream()
                    .filter(blocked -> range.contains(blocked.token()))
                    .toList()));
  }

  static List<BlockedRow> blocked(Map<String, PartitionNote> notes, String group) {
    return decode(notes.get(PARKED + group), BlockedRows.class)
        .map(BlockedRows::rows)
        .orElse(List.of());
  }

  /** The bytes that a group's blocked rows may take, beside those of the others. */
  static long room(Map<String, PartitionNote> notes, String group) {
    long others =
        notes.entrySet().stream()
            .filter(
                note -> note.getKey().startsWith(PARKED) && !note.getKey().equals(PARKED + group))
            .mapToLong(note -> note.getValue().value().length())
            .sum();
    return Math.min(GroupProgress.MAX_BLOCKED_BYTES, MAX_PARKED_BYTES - others);
  }

  /** The notes that differ for a new progress, or for none. Null deletes a note. */
  static Map<String, @Nullable PartitionNote> edits(
      Map<String, PartitionNote> notes, String group, @Nullable GroupProgress progress) {
    Map<String, @Nullable PartitionNote> edits = new HashMap<>();
    PartitionNote small = progress == null ? null : encode(progress);
    if (!Objects.equals(small, notes.get(GroupDescriptor.PREFIX + group))) {
      edits.put(GroupDescriptor.PREFIX + group, small);
    }
    List<BlockedRow> rows = progress == null ? List.of() : progress.blocked();
    if (!rows.equals(blocked(notes, group))) {
      edits.put(
          PARKED + group,
          rows.isEmpty()
              ? null
              : new PartitionNote(Long.MAX_VALUE, WireCodec.encode(new BlockedRows(rows))));
    }
    return edits;
  }

  static void save(
      DecisionContext context,
      long datastore,
      PartitionState partition,
      String group,
      @Nullable GroupProgress progress) {
    edits(partition.notes(), group, progress)
        .forEach((name, note) ->
            context.emit(new Effect.SetNote(datastore, partition.id(), name, note)));
  }

  private static PartitionNote encode(GroupProgress progress) {
    Summary summary =
        new Summary(
            progress.terms(), progress.main(), progress.next(), progress.catchingUp().isPresent());
    PartitionNote note =
        new PartitionNote(progress.hold(), WireCodec.encode(summary), progress.terms().previous());
    DECODED.put(note, summary);
    return note;
  }

  private static <T> Optional<T> decode(@Nullable PartitionNote note, Class<T> type) {
    return Optional.ofNullable(note)
        .map(known -> type.cast(DECODED.get(known, it -> WireCodec.decode(it.value(), type))));
  }
}
