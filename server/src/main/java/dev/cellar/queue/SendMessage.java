package dev.cellar.queue;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.consumer.QueueCells;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Outcome;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.rpc.Message;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;

/**
 * Appends a message, unless its id has been seen. Its body and its delay play no part in that.
 *
 * @param key has the id as its column
 */
@JsonTypeName("SendMessage")
record SendMessage(
    long datastore, CellKey key, Bytes body, long delayMicros, RequestId id, long admitted)
    implements Message<Outcome.Written>, ShardOperation<Outcome.Written> {
  @Override
  public List<Lookup> lookups() {
    return List.of(new Lookup(new CellRef(datastore, key), id));
  }

  @Override
  public long bytes() {
    return 4096L + body.length();
  }

  @Override
  public Outcome.Written decide(DecisionContext context) {
    Bytes digest = id.digest(datastore, key);
    Optional<CellVersion> head = context.head(datastore, key);
    // An old version does not show that the id is new, since a delayed message has its own cell.
    Optional<RequestRecord> first =
        head.isPresent() ? context.recorded(digest, id) : context.firstResult(datastore, key, id);
    if (first.isPresent()) {
      return new Outcome.Written(first.get().version(), first.get().position(), true);
    }
    CellVersion cell =
        delayMicros > 0
            ? appendDelayed(context)
            : context.append(
                datastore, key, head.map(CellVersion::version).orElse(0L) + 1, body, 0);
    context.emit(
        new Effect.Remember(
            new RequestRecord(
                digest,
                id.lifetime(),
                key.token(),
                cell.partition(),
                cell.position(),
                cell.version(),
                0)));
    return new Outcome.Written(cell.version(), cell.position(), false);
  }

  private CellVersion appendDelayed(DecisionContext context) {
    PartitionState partition = context.owner(datastore, key.token());
    // The id's own cell stays absent. Retries of those are looked for only where cells have gone.
    if (partition.extent().purgedVersion() == 0) {
      context.emit(new Effect.Remove(datastore, partition.id(), List.of(), List.of(), 0, 1));
    }
    Bytes column = QueueCells.delayedColumn(delayMicros, Long.toHexString(context.nextPosition()));
    return context.append(datastore, new CellKey(key.token(), key.row(), column), 1, body, 0);
  }
}
