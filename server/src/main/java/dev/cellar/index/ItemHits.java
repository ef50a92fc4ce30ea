package dev.cellar.index;

import static java.util.Objects.requireNonNull;

import dev.cellar.item.AttributeValue;
import dev.cellar.item.ItemKey;
import dev.cellar.item.KeyText;
import dev.cellar.json.JsonSlice;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.Snapshots;
import dev.cellar.util.Bytes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads an {@link ItemIndex}. Each page shows a moment of its own, with every acknowledged write,
 * so nothing is held for the next.
 *
 * @param partition the only value of the index's partition key that counts, if there is one
 * @param whole whether items are wanted with the attributes that the index does not project
 */
public record ItemHits(
    ShardRouter router,
    IndexDescriptor index,
    @Nullable AttributeValue partition,
    boolean descending,
    boolean whole) {

  /** Unless whole items were wanted, a body may or may not have more than is projected. */
  public record Page(List<CellVersion> cells, @Nullable KeyRange rest, Snapshot snapshot)
      implements Snapshots.Page {
    @Override
    public boolean more() {
      return false;
    }
  }

  /** The page may be short, or empty, while it leaves a rest. */
  public Page page(KeyRange range, int limit) {
    KeyRange base = baseRange();
    return router
        .snapshots()
        .page(
            router.latest(index.base()),
            base,
            Snapshot.LATEST,
            ReadConsistency.STRONG,
            wanted -> {
              Snapshot snapshot =
                  new IndexProgressQuery(router, index)
                      .await(base.tokens(), wanted, true)
                      .snapshot();
              EntrySearch search = new EntrySearch(index, !whole, descending, this::place);
              PageFiller.Filled page =
                  new PageFiller(router, search, snapshot, limit).fill(List.of(range));
              CellKey boundary = page.boundary();
              return new Page(
                  page.cells(),
                  boundary == null
                      ? null
                      : descending ? range.endingBefore(boundary) : range.startingAt(boundary),
                  snapshot);
            });
  }

  /** A query of a local index needs only the shard that has its row. */
  private KeyRange baseRange() {
    if (partition == null || !items().local()) {
      return KeyRange.ALL;
    }
    Bytes row = KeyText.row(partition);
    return KeyRange.row(index.base().settings().token(row), row);
  }

  /** Another partition key may share the hash. */
  private @Nullable CellKey place(CellVersion cell) {
    ItemKey indexed = items().keys().coveredKey(JsonSlice.of(requireNonNull(cell.body())));
    return indexed == null || (partition != null && !partition.equals(indexed.partition()))
        ? null
        : ItemEntries.key(indexed, cell.key());
  }

  private ItemIndex items() {
    return requireNonNull(index.definition().items());
  }
}
