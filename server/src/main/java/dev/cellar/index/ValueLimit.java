package dev.cellar.index;

import dev.cellar.catalog.Datastore;
import dev.cellar.catalog.Directory;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.routing.Cells;
import dev.cellar.shard.CellOp;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Refuses a write whose first indexed field has so many values that writing their entries would
 * hold up the index, and every strong query with it.
 */
public record ValueLimit(Directory directory) implements Cells.Check {
  static final int MAX_VALUES = 10_000;

  @Override
  public Optional<Problem> refusal(Datastore datastore, CellOp op) {
    Bytes body = op.body();
    // Each value takes a character and a comma.
    if (body == null || body.length() <= 2 * MAX_VALUES) {
      return Optional.empty();
    }
    return Index.allOf(directory.catalog(), datastore).stream()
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
