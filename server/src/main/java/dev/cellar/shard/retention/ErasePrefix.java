package dev.cellar.shard.retention;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Erasure;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.util.Bytes;
import java.util.List;

/**
 * One step in erasing the rows that begin with a shard key and its delimiter: see {@link Eraser}.
 *
 * @param part the rows of this step, which begin where those of the last one ended
 * @param admitted see {@code MaxAgeCheck}
 */
@JsonTypeName("ErasePrefix")
public record ErasePrefix(long datastore, Bytes prefix, KeyRange part, RequestId id, long admitted)
    implements Message<EraseRow.Erased> {
  /** The first rows of a range. {@code more} is false if it has no others. */
  public record Rows(List<Bytes> rows, boolean more) {}

  /** Asks for the rows of the first stored versions in a range of one token, live or not. */
  @JsonTypeName("ListStoredRows")
  public record ListRows(long datastore, KeyRange range, int versions)
      implements Message.Query<Rows> {
    public Rows run(ShardReplica replica) {
      List<CellVersion> stored =
          replica.read(
              ReadConsistency.STRONG,
              view -> {
                view.owner(datastore, range.from().token());
                return view.query(datastore, reader -> reader.outline(range, null, versions));
              });
      return new Rows(
          stored.stream().map(it -> it.key().row()).distinct().toList(), stored.size() == versions);
    }
  }

  public EraseRow.Erased run(ShardReplica replica) {
    Bytes token = part.from().token();
    Eraser eraser =
        new Eraser(datastore, KeyRange.prefix(token, prefix), Erasure.allRows(token, prefix), id);
    return new EraseRow.Erased(eraser.erase(replica, part, admitted));
  }
}
