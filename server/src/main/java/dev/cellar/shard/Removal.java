package dev.cellar.shard;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.Cell;
import dev.cellar.cell.CellarException;
import dev.cellar.storage.Slot;
import java.util.List;

/**
 * Deletes versions of one partition for good.
 *
 * <p>Invariant: the victims of a cell are its oldest versions, so that no older one is uncovered.
 *
 * @param part the partition as it was when the victims were read
 * @param needed the position that every hold must have reached; 0 for an erasure
 */
record Removal(long datastore, Part part, List<Cell> victims, long needed)
    implements Operation<Boolean> {
  static final int MAX_VICTIMS = 1000;

  @Override
  public List<Lookup> lookups() {
    return victims.stream()
        .map(Cell::key)
        .distinct()
        .map(key -> new Lookup(new CellRef(datastore, key), null))
        .toList();
  }

  @Override
  public long bytes() {
    return 256L * victims.size();
  }

  @Override
  public Boolean decide(Draft draft) {
    Part current =
        draft
            .state()
            .holding(datastore)
            .part(part.id())
            .filter(it ->
                it.settled() && it.transfer().equals(part.transfer()) && it.lowestHold() >= needed)
            .orElseThrow(() ->
                CellarException.unavailable(
                    "partition " + part.id() + " is being moved, split or read"));
    List<Cell> heads =
        victims.stream()
            .filter(victim ->
                draft
                    .head(datastore, victim.key())
                    .filter(head -> head.position() == victim.position())
                    .isPresent())
            .toList();
    if (!victims.isEmpty()) {
      draft.emit(
          new Effect.Remove(
              datastore,
              current.id(),
              victims.stream().map(Slot::of).toList(),
              heads.stream().map(Cell::key).toList(),
              victims.stream().mapToLong(Cell::position).max().orElse(0),
              heads.stream().mapToLong(Cell::version).max().orElse(0)));
      if (needed == 0) {
        draft.emit(
            new Effect.SetNote(
                datastore,
                current.id(),
                EraseRow.TRACE,
                new Note(Long.MAX_VALUE, Bytes.ofLong(draft.now()))));
      }
    }
    return true;
  }
}
