package dev.cellar.migration;

import dev.cellar.model.CellVersion;
import dev.cellar.model.IndexEntry;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.state.DatastoreDefinition;
import dev.cellar.shard.state.DatastoreState;
import dev.cellar.sql.CellReader;
import dev.cellar.sql.Slot;
import dev.cellar.sql.Sql;
import dev.cellar.util.Bytes;
import java.sql.SQLException;
import java.util.List;

/** Format 1 kept the entries of an index as cells. This moves them to a table of their own. */
final class IndexMigration {
  private static final int PAGE_ROWS = 4096;

  private IndexMigration() {}

  /** The state and the tables of cells must have been converted. It can be repeated. */
  static void convert(Sql sql) throws SQLException {
    List<DatastoreDefinition> definitions =
        sql.query(
            "SELECT value FROM cellar_state WHERE name > ? AND name < ?",
            row -> WireCodec.decode(Sql.bytes(row, 1), DatastoreDefinition.class),
            Bytes.utf8("datastore/"),
            Bytes.utf8("datastore0"));
    for (DatastoreDefinition definition : definitions) {
      DatastoreState index = DatastoreState.of(definition, List.of());
      if (index.isIndex()) {
        index.createTables(sql);
        CellReader reader = new CellReader(sql, index.table());
        for (List<CellVersion> page = reader.stored(0, 0, PAGE_ROWS); !page.isEmpty(); ) {
          index
              .entries()
              .apply(sql, page.stream().map(IndexEntry::ofFormat1).toList(), Long.MAX_VALUE);
          index.table().delete(sql, page.stream().map(Slot::of).toList());
          page = reader.stored(page.getLast().partition(), page.getLast().position(), PAGE_ROWS);
        }
      }
    }
  }
}
