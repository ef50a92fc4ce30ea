package dev.cellar.index;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellService;
import dev.cellar.error.Problem;
import dev.cellar.json.FieldValues;
import dev.cellar.model.CellOp;
import dev.cellar.util.Bytes;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Refuses a write whose first indexed field has so many values that writing their entries would
 * hold up the index, and every strong query with it.
 */
public record ValueLimit(ClusterDirectory directory) implements CellService.Check {
  static final int MAX_VALUES = 10_000;

  @Override
  public Optional<Problem> refusal(DatastoreDescriptor datastore, CellOp op) {
    Bytes body = op.body();
    // Each value takes a character and a comma.
    if (body == null || body.length() <= 2 * MAX_VALUES) {
      return Optional.empty();
    }
    return IndexDescriptor.allOf(directory.catalog(), datastore).stream()
        .filter(index -> index.definition().column().equals(op.key().column()))
        .filter(index -> count(body, index.definition().fields().getFirst()) > MAX_VALUES)
        .findFirst()
        .map(index ->
            new Problem(
                ErrorCode.TOO_LARGE,
                "'%s' has more than %d values, the most that the index '%s' takes from one cell"
                    .formatted(index.definition().fields().getFirst(), MAX_VALUES, index.name())));
  }

  private static long count(Bytes body, String field) {
    AtomicLong values = new AtomicLong();
    FieldValues.forEach(body, field, _ -> values.incrementAndGet());
    return values.get();
  }
}
