package dev.cellar.consumer;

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
 * Keeps a {@link GroupProgress} in two notes. The small one changes with every batch; the rows that
 * are set aside have their own, since a note is rewritten whole.
 */
public final class GroupNotes {
  static final String PARKED = "parked/";

  /** For all groups together. A split puts all of a partition's notes in one log entry, twice. */
  private static final long MAX_PARKED_BYTES = 4 << 20;

  /** Decoded notes, for as long as the notes themselves are in use. Polls look at many. */
  private static final Cache<PartitionNote, Object> DECODED =
      Caffeine.newBuilder().weakKeys().build();

  /** The small note, which alone says whether there is work. */
  record Progress(
      GroupProgress.Terms terms, DeliveryCursor main, NextDelivery turn, boolean catchingUp) {
    /** From when a poll has something to do in the partition, if ever. */
    long due(PartitionState part) {
      boolean work =
          terms.purged()
              || catchingUp
              || turn.lease() != null
              || main.after() < part.extent().lastPosition();
      return work && !terms.paused() ? turn.due() : Long.MAX_VALUE;
    }
  }

  private record Asides(List<BlockedRow> rows) {}

  private GroupNotes() {}

  /** The names of the groups that have notes. */
  static List<String> groups(Map<String, PartitionNote> notes) {
    return notes.keySet().stream()
        .filter(name -> name.startsWith(GroupDescriptor.PREFIX))
        .map(name -> name.substring(GroupDescriptor.PREFIX.length()))
        .toList();
  }

  /** Empty unless the note is this very group's, and not that of a namesake. */
  static Optional<Progress> progress(PartitionState part, GroupDescriptor group) {
    return progress(part.notes(), group.name())
        .filter(it -> it.terms.edition().created() == group.edition().created());
  }

  static Optional<Progress> progress(Map<String, PartitionNote> notes, String group) {
    return decode(notes.get(GroupDescriptor.PREFIX + group), Progress.class);
  }

  public static Optional<GroupProgress> standing(PartitionState part, GroupDescriptor group) {
    return progress(part, group).flatMap(_ -> standing(part.notes(), group.name(), part.range()));
  }

  /** The child of a split inherits its sibling's rows too, which are left out here. */
  static Optional<GroupProgress> standing(
      Map<String, PartitionNote> notes, String group, TokenRange range) {
    return progress(notes, group)
        .map(it ->
            new GroupProgress(
                it.terms,
                it.main,
                it.turn,
                asides(notes, group).stream()
                    .filter(aside -> range.contains(aside.token()))
                    .toList()));
  }

  static List<BlockedRow> asides(Map<String, PartitionNote> notes, String group) {
    return decode(notes.get(PARKED + group), Asides.class).map(Asides::rows).orElse(List.of());
  }

  /** The bytes that a group's asides may take, beside those of the others. */
  static long room(Map<String, PartitionNote> notes, String group) {
    long others =
        notes.entrySet().stream()
            .filter(
                note -> note.getKey().startsWith(PARKED) && !note.getKey().equals(PARKED + group))
            .mapToLong(note -> note.getValue().value().length())
            .sum();
    return Math.min(GroupProgress.MAX_ASIDE_BYTES, MAX_PARKED_BYTES - others);
  }

  /** The notes that differ for a new standing, or for none. Null deletes a note. */
  static Map<String, @Nullable PartitionNote> edits(
      Map<String, PartitionNote> notes, String group, @Nullable GroupProgress standing) {
    Map<String, @Nullable PartitionNote> edits = new HashMap<>();
    PartitionNote small = standing == null ? null : encode(standing);
    if (!Objects.equals(small, notes.get(GroupDescriptor.PREFIX + group))) {
      edits.put(GroupDescriptor.PREFIX + group, small);
    }
    List<BlockedRow> rows = standing == null ? List.of() : standing.asides();
    if (!rows.equals(asides(notes, group))) {
      edits.put(
          PARKED + group,
          rows.isEmpty()
              ? null
              : new PartitionNote(Long.MAX_VALUE, WireCodec.encode(new Asides(rows))));
    }
    return edits;
  }

  static void save(
      DecisionContext draft,
      long datastore,
      PartitionState part,
      String group,
      @Nullable GroupProgress standing) {
    edits(part.notes(), group, standing)
        .forEach((name, note) -> draft.emit(new Effect.SetNote(datastore, part.id(), name, note)));
  }

  private static PartitionNote encode(GroupProgress standing) {
    Progress progress =
        new Progress(
            standing.terms(), standing.main(), standing.turn(), standing.catchingUp().isPresent());
    PartitionNote note = new PartitionNote(standing.hold(), WireCodec.encode(progress));
    DECODED.put(note, progress);
    return note;
  }

  private static <T> Optional<T> decode(@Nullable PartitionNote note, Class<T> type) {
    return Optional.ofNullable(note)
        .map(known -> type.cast(DECODED.get(known, it -> WireCodec.decode(it.value(), type))));
  }
}
