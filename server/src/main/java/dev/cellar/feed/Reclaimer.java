package dev.cellar.feed;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.Wire;
import dev.cellar.shard.CellRef;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Draft;
import dev.cellar.shard.Effect;
import dev.cellar.shard.Note;
import dev.cellar.shard.Operation;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.shard.Victims;
import dev.cellar.shard.View;
import dev.cellar.storage.Slot;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Deletes a queue's acknowledged and discarded messages. That is not done with the acknowledgement,
 * since nothing may be deleted while a partition is being copied.
 */
record Reclaimer(Replica replica, Source queue) {
  static final String NOTE = "reclaimed";
  private static final int PAGE_ROWS = 1000;

  /**
   * How far it has got.
   *
   * @param through nothing up to here is left, except in rows that were aside
   * @param floor where the earliest of those rows stood, or {@code through}
   * @param asides a hash of where they all stood. Once it differs, reclaiming resumes at the floor.
   */
  private record Mark(long through, long floor, long asides) {
    static Mark of(long through, Standing standing) {
      var hash = Hashing.xxh3_64().hashStream();
      standing.asides().forEach(aside -> hash.putLong(aside.lane().after()));
      return new Mark(through, Math.min(through, standing.hold()), hash.getAsLong());
    }
  }

  /** A message that is done stays done, so this holds whatever consumers have done meanwhile. */
  private record Sweep(
      long datastore, Part part, List<Cell> done, Mark mark, String group, boolean cutShort)
      implements Operation<Boolean> {
    @Override
    public List<Lookup> lookups() {
      return done.stream().map(it -> new Lookup(new CellRef(datastore, it.key()), null)).toList();
    }

    @Override
    public Boolean decide(Draft draft) {
      Part current = draft.owner(datastore, part.range().from());
      if (current.id() != part.id()
          || !current.transfer().equals(part.transfer())
          || !Objects.equals(current.notes().get(NOTE), part.notes().get(NOTE))
          || othersHold(current, group) < mark.through) {
        return false;
      }
      if (!done.isEmpty()) {
        List<CellKey> emptied =
            done.stream()
                .filter(cell ->
                    draft
                        .head(datastore, cell.key())
                        .filter(head -> head.position() == cell.position())
                        .isPresent())
                .map(Cell::key)
                .toList();
        draft.emit(
            new Effect.Remove(
                datastore,
                part.id(),
                done.stream().map(Slot::of).toList(),
                emptied,
                done.getLast().position(),
                done.stream().mapToLong(Cell::version).max().orElseThrow()));
      }
      draft.emit(
          new Effect.SetNote(
              datastore, part.id(), NOTE, new Note(Long.MAX_VALUE, Wire.encode(mark))));
      return true;
    }
  }

  /** Reclaims one page of each partition, and says whether any has more. */
  boolean step() {
    boolean more = false;
    for (Part known : replica.state().owned(queue.datastore().id())) {
      Optional<Sweep> sweep =
          replica.read(
              Consistency.STALE,
              view -> plan(view, view.owner(queue.datastore().id(), known.range().from())));
      more |= sweep.isPresent() && replica.submit(sweep.get()) && sweep.get().cutShort();
    }
    return more;
  }

  private Optional<Sweep> plan(View view, Part part) {
    Standing standing = GroupNotes.standing(part, queue.group()).orElse(null);
    if (standing == null || !part.settled()) {
      return Optional.empty();
    }
    long after = resumeAfter(part, standing);
    long end = Math.min(standing.main().after(), othersHold(part, queue.group().name()));
    if (after >= end) {
      return Optional.empty();
    }
    Part.Segment segment =
        part.segments().stream().filter(it -> after < it.lastPosition()).findFirst().orElse(null);
    long datastore = queue.datastore().id();
    if (segment == null) {
      return Optional.empty();
    }
    long last = Math.min(end, segment.lastPosition());
    Victims room = new Victims(PAGE_ROWS);
    List<Cell> filed =
        view
            .query(
                datastore,
                reader -> reader.filedOutline(segment.partition(), after, last, PAGE_ROWS + 1))
            .stream()
            .takeWhile(room::take)
            .toList();
    Map<Bytes, Long> doneThrough =
        standing.asides().stream().collect(Collectors.toMap(Aside::row, it -> it.lane().after()));
    List<Cell> done =
        filed.stream()
            .filter(cell -> part.range().contains(cell.key().token()))
            .filter(cell -> cell.position() <= doneThrough.getOrDefault(cell.key().row(), end))
            .toList();
    boolean full = !room.whole();
    Mark mark = Mark.of(full ? filed.getLast().position() : last, standing);
    return Optional.of(new Sweep(datastore, part, done, mark, queue.group().name(), full));
  }

  private static long resumeAfter(Part part, Standing standing) {
    Note note = part.notes().get(NOTE);
    if (note == null) {
      return 0;
    }
    Mark mark = Wire.decode(note.value(), Mark.class);
    return mark.asides == Mark.of(mark.through, standing).asides ? mark.through : mark.floor;
  }

  /** Such as a backup's. The group's own hold would stop at its first dead letter. */
  private static long othersHold(Part part, String group) {
    return part.notes().entrySet().stream()
        .filter(note -> !note.getKey().equals(ConsumerGroup.PREFIX + group))
        .mapToLong(note -> note.getValue().hold())
        .min()
        .orElse(Long.MAX_VALUE);
  }
}
