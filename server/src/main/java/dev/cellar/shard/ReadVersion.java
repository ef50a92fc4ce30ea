package dev.cellar.shard;

import dev.cellar.cell.Cell;
import dev.cellar.cell.CellKey;
import dev.cellar.cell.KeyRange;
import dev.cellar.raft.Message;
import java.util.Optional;
import java.util.function.Predicate;

/** Reads one live version of a cell: by number or, if that is 0, as of a time. */
public record ReadVersion(
    long datastore, CellKey key, long version, long asOf, Consistency consistency)
    implements Message.Query<Outcome> {
  Outcome run(Replica replica) {
    return replica.read(
        consistency,
        view ->
            find(view, _ -> true)
                .filter(cell -> !cell.deleted())
                .<Outcome>map(Outcome.Found::new)
                .orElse(Outcome.ABSENT));
  }

  /** The version or its tombstone, unless expiry hides it. A large body is read if wanted. */
  Optional<Cell> find(View view, Predicate<Cell> bodyWanted) {
    view.owner(datastore, key.token());
    view.requireClock(asOf);
    return view.queryTogether(
        datastore,
        KeyRange.row(key.token(), key.row()),
        reader -> {
          Optional<Cell> found =
              version != 0 ? reader.version(key, version) : reader.asOf(key, asOf);
          if (found.isEmpty() && version == 0) {
            view.checkNotTrimmed(reader, key, asOf);
          }
          if (found.isEmpty()
              || view.expired(found.get())
              || view.hiddenThrough(reader, key, found.get().version()) > 0) {
            return Optional.empty();
          }
          return Optional.of(bodyWanted.test(found.get()) ? reader.load(found.get()) : found.get());
        });
  }
}
