package dev.cellar.feed;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.cell.TokenRange;
import dev.cellar.cell.Wire;
import dev.cellar.shard.Draft;
import dev.cellar.shard.Effect;
import dev.cellar.shard.Note;
import dev.cellar.shard.Part;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a {@link Standing} in two notes. The small one changes with every batch; the rows that are
 * set aside have their own, since a note is rewritten whole.
 */
final class GroupNotes {
  static final String PARKED = "parked/";

  /** For all groups together. A split puts all of a partition's notes in one log entry, twice. */
  private static final long MAX_PARKED_BYTES = 4 << 20;

  /** Decoded notes, for as long as the notes themselves are in use. Polls look at many. */
  private static final Cache<Note, Object> DECODED = Caffeine.newBuilder().weakKeys().build();

  /** The small note, which alone says whether there is work. */
  record Progress(Standing.Terms terms, Lane main, Turn turn, boolean catchingUp) {
    /** From when a poll has something to do in the partition, if ever. */
    long due(Part part) {
      boolean work =
          terms.purged()
              || catchingUp
              || turn.lease() != null
              || main.after() < part.extent().lastPosition();
      return work && !terms.paused() ? turn.due() : Long.MAX_VALUE;
    }
  }

  private record Asides(List<Aside> rows) {}

  private GroupNotes() {}

  /** The names of the groups that have notes. */
  static List<String> groups(Map<String, Note> notes) {
    return notes.keySet().stream()
        .filter(name -> name.startsWith(ConsumerGroup.PREFIX))
        .map(name -> name.substring(ConsumerGroup.PREFIX.length()))
        .toList();
  }

  /** Empty unless the note is this very group's, and not that of a namesake. */
  static Optional<Progress> progress(Part part, ConsumerGroup group) {
    return progress(part.notes(), group.name())
        .filter(it -> it.terms.edition().created() == group.edition().created());
  }

  static Optional<Progress> progress(Map<String, Note> notes, String group) {
    return decode(notes.get(ConsumerGroup.PREFIX + group), Progress.class);
  }

  static Optional<Standing> standing(Part part, ConsumerGroup group) {
    return progress(part, group).flatMap(_ -> standing(part.notes(), group.name(), part.range()));
  }

  /** The child of a split inherits its sibling's rows too, which are left out here. */
  static Optional<Standing> standing(Map<String, Note> notes, String group, TokenRange range) {
    return progress(notes, group)
        .map(it ->
            new Standing(
                it.terms,
                it.main,
                it.turn,
                asides(notes, group).stream()
                    .filter(aside -> range.contains(aside.token()))
                    .toList()));
  }

  static List<Aside> asides(Map<String, Note> notes, String group) {
    return decode(notes.get(PARKED + group), Asides.class).map(Asides::rows).orElse(List.of());
  }

  /** The bytes that a group's asides may take, beside those of the others. */
  static long room(Map<String, Note> notes, String group) {
    long others =
        notes.entrySet().stream()
            .filter(
                note -> note.getKey().startsWith(PARKED) && !note.getKey().equals(PARKED + group))
            .mapToLong(note -> note.getValue().value().length())
            .sum();
    return Math.min(Standing.MAX_ASIDE_BYTES, MAX_PARKED_BYTES - others);
  }

  /** The notes that differ for a new standing, or for none. Null deletes a note. */
  static Map<String, @Nullable Note> edits(
      Map<String, Note> notes, String group, @Nullable Standing standing) {
    Map<String, @Nullable Note> edits = new HashMap<>();
    Note small = standing == null ? null : encode(standing);
    if (!Objects.equals(small, notes.get(ConsumerGroup.PREFIX + group))) {
      edits.put(ConsumerGroup.PREFIX + group, small);
    }
    List<Aside> rows = standing == null ? List.of() : standing.asides();
    if (!rows.equals(asides(notes, group))) {
      edits.put(
          PARKED + group,
          rows.isEmpty() ? null : new Note(Long.MAX_VALUE, Wire.encode(new Asides(rows))));
    }
    return edits;
  }

  static void save(
      Draft draft, long datastore, Part part, String group, @Nullable Standing standing) {
    edits(part.notes(), group, standing)
        .forEach((name, note) -> draft.emit(new Effect.SetNote(datastore, part.id(), name, note)));
  }

  private static Note encode(Standing standing) {
    Progress progress =
        new Progress(
            standing.terms(), standing.main(), standing.turn(), standing.catchingUp().isPresent());
    Note note = new Note(standing.hold(), Wire.encode(progress));
    DECODED.put(note, progress);
    return note;
  }

  private static <T> Optional<T> decode(@Nullable Note note, Class<T> type) {
    return Optional.ofNullable(note)
        .map(known -> type.cast(DECODED.get(known, it -> Wire.decode(it.value(), type))));
  }
}
