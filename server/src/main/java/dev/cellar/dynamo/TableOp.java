package dev.cellar.dynamo;

import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import java.util.List;

/** One operation on an item of a table. */
record TableOp(DynamoTable table, CellOp op) {
  /** Whether two of them are on one item. */
  static boolean anyRepeats(List<TableOp> ops) {
    return ops.stream()
            .map(it -> new CellRef(it.table.datastore().id(), it.op.key()))
            .distinct()
            .count()
        < ops.size();
  }
}
