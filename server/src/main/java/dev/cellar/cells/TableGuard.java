package dev.cellar.cells;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.TableSchema;
import dev.cellar.error.Problem;
import dev.cellar.model.CellOp;
import dev.cellar.model.ValueCap;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;

/** Keeps the writes of Cellar's own API out of tables, whose cells must all be sound items. */
public record TableGuard(CellService.Check others) implements CellService.Check {
  @Override
  public Optional<Problem> refusal(DatastoreDescriptor datastore, CellOp op) {
    if (op.writes() && TableSchema.isTable(datastore)) {
      return Optional.of(
          new Problem(
              ErrorCode.UNSUPPORTED,
              "'%s' is a table, which only DynamoDB's API can write".formatted(datastore.name())));
    }
    return others.refusal(datastore, op);
  }

  @Override
  public List<ValueCap> caps(DatastoreDescriptor datastore, Bytes column) {
    return others.caps(datastore, column);
  }
}
