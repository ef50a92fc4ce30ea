package dev.cellar.index;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.error.ProblemException;
import dev.cellar.model.IndexEntries;
import dev.cellar.model.IndexEntry;
import dev.cellar.rpc.Message;
import dev.cellar.shard.partitions.EntryMove;
import dev.cellar.shard.retention.EraseRow;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.sql.EntryTable;
import java.util.List;

/**
 * Adds and removes entries on one shard of an index. It looks nothing up. It can be repeated, and
 * can arrive late, since only higher versions count.
 *
 * @param madeAt the base's clock when the changes were read
 * @param erasure whether one of the changes is an erasure's
 */
@JsonTypeName("WriteEntries")
record WriteEntries(long index, IndexEntries entries, long madeAt, boolean erasure)
    implements Message<Boolean>, ShardOperation<Boolean> {
  @Override
  public long bytes() {
    return 256 + 2 * entries.weight();
  }

  /** The entries must be in key order. */
  @Override
  public Boolean decide(DecisionContext context) {
    List<IndexEntry> all = entries.list();
    if (!all.stream().allMatch(EntryTable::fits)) {
      // In the log it would stop every replica on MySQL, and not just this index.
      throw ProblemException.refused("an index's entry is too long for its table");
    }
    for (int start = 0, end = 0; start < all.size(); start = end) {
      PartitionState partition = context.owner(index, all.get(start).key().token());
      // A removal that overtook this write may have been forgotten by now.
      if (madeAt <= partition.extent().purgedThrough()) {
        throw ProblemException.refused("the entries have been on their way for too long");
      }
      while (end < all.size() && partition.range().contains(all.get(end).key().token())) {
        end++;
      }
      IndexEntries share = new IndexEntries(List.copyOf(all.subList(start, end)));
      context.emit(new Effect.PutEntries(index, partition.id(), share));
      EntryMove.journal(context, index, partition, share);
      if (erasure) {
        EraseRow.noteErasure(context, index, partition.id());
      }
    }
    return true;
  }
}
