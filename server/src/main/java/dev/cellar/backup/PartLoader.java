package dev.cellar.backup;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.KeyRange;
import dev.cellar.shard.CellRef;
import dev.cellar.shard.Consistency;
import dev.cellar.shard.Draft;
import dev.cellar.shard.Effect;
import dev.cellar.shard.Operation;
import dev.cellar.shard.Part;
import dev.cellar.shard.Replica;
import dev.cellar.storage.Slot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A restore as a shard's leader serves it.
 *
 * <p>Once a cell has been purged whole, its version numbers can be used again, and a backup may
 * hold both of its lives. A version that is not above the one before it therefore ends the earlier
 * life here, as purging did there.
 */
final class PartLoader {
  private static final int REMOVE_ROWS = 1000;

  private PartLoader() {}

  static boolean load(Call.LoadPart call, Replica replica) {
    call.cells().forEach(PartLoader::check);
    Append append = new Append(call, lastLives(call.cells()));
    for (List<CellKey> reborn = replica.submit(append);
        !reborn.isEmpty();
        reborn = replica.submit(append)) {
      removeOldest(call, replica, reborn);
    }
    return true;
  }

  static boolean seal(Call.SealPart call, Replica replica) {
    return replica.submit(draft -> {
      Part part = draft.owner(call.datastore(), call.token());
      if (PartReader.isHeld(part, call.session())) {
        Clocks.advance(draft, call.clock());
        draft.emit(
            new Effect.Remove(
                call.datastore(),
                part.id(),
                List.of(),
                List.of(),
                call.losses().purgedThrough(),
                call.losses().purgedVersion()));
        draft.emit(new Effect.SetHiding(call.datastore(), part.id(), call.hidingThrough()));
        call.notes()
            .forEach((name, note) ->
                draft.emit(new Effect.SetNote(call.datastore(), part.id(), name, note)));
        draft.emit(
            new Effect.SetNote(call.datastore(), part.id(), Staging.nameOf(call.session()), null));
      }
      return true;
    });
  }

  /**
   * Some versions, less those of a life that ends among them.
   *
   * @param reborn the cells that had such a life
   */
  record Lives(List<Cell> cells, Set<CellKey> reborn) {}

  static Lives lastLives(List<Cell> cells) {
    Map<CellKey, Long> nextVersion = new HashMap<>();
    Set<CellKey> reborn = new HashSet<>();
    List<Cell> kept = new ArrayList<>();
    for (Cell cell : cells.reversed()) {
      if (!cell.isVersion()) {
        kept.add(cell);
        continue;
      }
      Long next = nextVersion.put(cell.key(), cell.version());
      if (next != null && cell.version() >= next) {
        reborn.add(cell.key());
      }
      if (!reborn.contains(cell.key())) {
        kept.add(cell);
      }
    }
    return new Lives(kept.reversed(), reborn);
  }

  /** Appends all, or nothing and answers with the cells whose earlier life is in the way. */
  private record Append(Call.LoadPart call, Lives lives) implements Operation<List<CellKey>> {
    @Override
    public List<Lookup> lookups() {
      return lives.cells.stream()
          .map(cell -> new Lookup(new CellRef(call.datastore(), cell.key()), null))
          .toList();
    }

    @Override
    public long bytes() {
      return 256 + lives.cells.stream().mapToLong(Cell::weight).sum();
    }

    @Override
    public List<CellKey> decide(Draft draft) {
      Part part = loading(draft, call);
      List<Cell> fresh =
          lives.cells.stream().filter(it -> it.position() > part.extent().lastPosition()).toList();
      List<CellKey> inTheWay =
          fresh.stream()
              .filter(Cell::isVersion)
              .filter(cell ->
                  draft
                      .head(call.datastore(), cell.key())
                      .filter(head ->
                          head.version() >= cell.version() || lives.reborn.contains(cell.key()))
                      .isPresent())
              .map(Cell::key)
              .distinct()
              .toList();
      if (inTheWay.isEmpty() && !fresh.isEmpty()) {
        fresh.forEach(
            cell -> draft.emit(new Effect.Append(call.datastore(), cell.filedUnder(part.id()))));
        Clocks.advance(draft, fresh.getLast().position());
      }
      return inTheWay;
    }
  }

  /** Removes a bounded number of the cells' versions, oldest first. */
  private static void removeOldest(Call.LoadPart call, Replica replica, List<CellKey> keys) {
    List<Cell> doomed =
        replica.read(
            Consistency.STRONG,
            view ->
                view.query(
                    call.datastore(),
                    reader -> {
                      List<Cell> found = new ArrayList<>();
                      for (int i = 0; i < keys.size() && found.size() < REMOVE_ROWS; i++) {
                        KeyRange one = new KeyRange(keys.get(i), keys.get(i).successor());
                        found.addAll(reader.outline(one, null, REMOVE_ROWS));
                      }
                      return found;
                    }));
    // A repeat of this call may run beside it, and what that has appended must stay.
    long first = call.cells().getFirst().position();
    List<Cell> old = doomed.stream().filter(cell -> cell.position() < first).toList();
    replica.submit(draft -> {
      List<CellKey> emptied =
          old.stream()
              .filter(cell ->
                  draft
                      .head(call.datastore(), cell.key())
                      .filter(head -> head.position() == cell.position())
                      .isPresent())
              .map(Cell::key)
              .toList();
      Part part = loading(draft, call);
      if (old.isEmpty() && part.extent().lastPosition() < call.cells().getLast().position()) {
        throw CellarException.unavailable("another load of this partition is under way");
      }
      draft.emit(
          new Effect.Remove(
              call.datastore(), part.id(), old.stream().map(Slot::of).toList(), emptied, 0, 0));
      return true;
    });
  }

  private static Part loading(Draft draft, Call.LoadPart call) {
    Part part = draft.owner(call.datastore(), call.token());
    if (!PartReader.isHeld(part, call.session())) {
      throw Staging.lapsed();
    }
    // A move copies by position, so it would miss old positions that arrive after it has begun.
    if (!part.settled()
        || !call.cells().stream().allMatch(cell -> part.range().contains(cell.key().token()))) {
      throw CellarException.refused("partition " + part.id() + " has moved or split meanwhile");
    }
    return part;
  }

  /** A row that the database refused would stop every replica. */
  static void check(Cell cell) {
    if (!cell.key().fitsTable()
        || cell.version() == 0
        || cell.lifetimeSource() == null
        || cell.size() != (cell.body() == null ? 0 : cell.body().length())) {
      throw CellarException.badRequest("the version at " + cell.position() + " is malformed");
    }
  }
}
