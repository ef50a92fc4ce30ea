package dev.cellar.shard.cells;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import java.util.Optional;
import java.util.function.Predicate;

/** Reads one live version of a cell: by number or, if that is 0, as of a time. */
@JsonTypeName("ReadVersion")
public record ReadVersion(
    long datastore, CellKey key, long version, long asOf, ReadConsistency consistency)
    implements Message.Query<Outcome> {
  public Outcome run(ShardReplica replica) {
    replica.reach(asOf);
    return replica.read(
        consistency,
        view -> {
          Optional<CellVersion> found = find(view, _ -> true);
          if (version != 0) {
            view.awaitIntents(datastore, key);
          }
          return found
              .filter(cell -> !cell.deleted())
              .<Outcome>map(Outcome.Found::new)
              .orElse(Outcome.ABSENT);
        });
  }

  /** The version or its tombstone, unless expiry hides it. A large body is read if wanted. */
  Optional<CellVersion> find(ReadView view, Predicate<CellVersion> bodyWanted) {
    view.owner(datastore, key.token());
    KeyRange row = KeyRange.row(key.token(), key.row());
    if (version == 0) {
      view.at(datastore, row.tokens(), Snapshot.asOf(asOf));
    }
    return view.queryTogether(
        datastore,
        row,
        reader -> {
          Optional<CellVersion> found =
              version != 0 ? reader.version(key, version) : reader.asOf(key, asOf);
          if (found.isEmpty() && version == 0) {
            view.checkNotTrimmed(reader, key, asOf);
          }
          if (found.isEmpty()
              || view.expired(found.get())
              || view.hiddenThrough(reader, found.get()) > 0) {
            return Optional.empty();
          }
          return Optional.of(bodyWanted.test(found.get()) ? reader.load(found.get()) : found.get());
        });
  }
}
