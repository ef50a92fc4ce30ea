package dev.cellar.index;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.cells.CellService;
import dev.cellar.error.Problem;
import dev.cellar.json.WorkLimit;
import dev.cellar.model.CellOp;
import dev.cellar.model.ValueCap;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a write whose first indexed field has so many values that writing their entries would
 * hold up the index, and every strong query with it.
 */
public final class ValueLimit implements CellService.Check {
  static final int MAX_VALUES = 10_000;

  /** The indexes of each datastore in one catalog, since every update asks. */
  private record Known(Catalog catalog, Map<Long, List<IndexDescriptor>> indexes) {}

  private final ClusterDirectory directory;
  private volatile @Nullable Known known;

  public ValueLimit(ClusterDirectory directory) {
    this.directory = directory;
  }

  @Override
  public Optional<Problem> refusal(DatastoreDescriptor datastore, CellOp op) {
    Bytes body = op.body();
    if (body == null || body.length() <= MAX_VALUES || op.kind() == CellOp.Kind.UPDATE) {
      return Optional.empty();
    }
    return caps(datastore, op.key().column()).stream()
        .flatMap(cap -> cap.refusal(body, WorkLimit.none()).stream())
        .findFirst();
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A catalog is replaced whole, and is slow to compare.
  public List<ValueCap> caps(DatastoreDescriptor datastore, Bytes column) {
    Catalog catalog = directory.catalog();
    Known current = known;
    if (current == null || current.catalog != catalog) {
      current = new Known(catalog, new ConcurrentHashMap<>());
      known = current;
    }
    return current
        .indexes
        .computeIfAbsent(datastore.id(), _ -> IndexDescriptor.allOf(catalog, datastore))
        .stream()
        .filter(index -> index.definition().column().equals(column))
        .map(
            index -> new ValueCap(index.name(), index.definition().fields().getFirst(), MAX_VALUES))
        .toList();
  }
}
