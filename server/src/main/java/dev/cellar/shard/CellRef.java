package dev.cellar.shard;

import dev.cellar.cell.CellKey;

/** Names a cell among all of a shard's datastores. */
public record CellRef(long datastore, CellKey key) {}
