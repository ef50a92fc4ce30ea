package dev.cellar.shard.cells;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.sql.CellReader;
import java.sql.SQLException;
import java.util.List;

/** Reads a cell's versions from one downwards, tombstones included and expired ones left out. */
@JsonTypeName("ReadHistory")
public record ReadHistory(
    long datastore, CellKey key, long fromVersion, int limit, ReadConsistency consistency)
    implements Message.Query<ReadHistory.Page> {

  /** {@code more} says whether older versions follow. */
  public record Page(List<CellVersion> cells, boolean more) {}

  public Page run(ShardReplica replica) {
    return replica.read(consistency, this::read);
  }

  private Page read(ReadView view) {
    view.owner(datastore, key.token());
    KeyRange row = KeyRange.row(key.token(), key.row());
    Page page = view.queryTogether(datastore, row, reader -> page(view, reader));
    view.awaitIntents(datastore, key);
    return page;
  }

  private Page page(ReadView view, CellReader reader) throws SQLException {
    List<CellVersion> found = reader.unexpired(key, fromVersion, view.now(), limit + 1);
    long hidden = found.isEmpty() ? 0 : view.hiddenThrough(reader, found.getLast());
    List<CellVersion> visible =
        found.stream().filter(cell -> !view.expired(cell) && cell.version() > hidden).toList();
    List<CellVersion> page =
        reader.loadUpTo(visible.stream().limit(limit).toList(), Scan.PAGE_BYTES);
    return new Page(page, page.size() < visible.size());
  }
}
