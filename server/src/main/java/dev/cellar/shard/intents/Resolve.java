package dev.cellar.shard.intents;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.RequestId;
import dev.cellar.model.RequestRecord;
import dev.cellar.rpc.Message;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Tells a shard of an attempt's verdict, so that it applies or drops its intents. It can be
 * repeated. It is addressed by cell, since partitions may have split or moved: the shard answers
 * for those that it serves, and always for the first.
 *
 * @param time the commit time, or {@link #ABORTED}
 */
@JsonTypeName("Resolve")
public record Resolve(RequestId attempt, long time, List<Target> targets)
    implements Message<List<Resolve.Resolved>>, ShardOperation<List<Resolve.Resolved>> {
  /** Before every intent. */
  public static final long ABORTED = 0;

  /** A cell of the attempt. {@code wrote} asks for the position that its operation gave it. */
  public record Target(int index, CellRef cell, boolean wrote) {}

  /**
   * A target that has no intent left. {@code position} is 0 unless it was asked for and is known.
   */
  public record Resolved(int index, long position) {}

  @Override
  public List<Lookup> lookups() {
    return targets.stream().filter(Target::wrote).map(it -> new Lookup(it.cell, null)).toList();
  }

  @Override
  public List<Resolved> decide(DecisionContext context) {
    CellRef first = targets.getFirst().cell;
    context.owner(first.datastore(), first.key().token());
    List<Resolved> resolved = new ArrayList<>();
    Map<Integer, Long> positions = new HashMap<>();
    for (Target target : targets) {
      long datastore = target.cell.datastore();
      PartitionState part = context.state().partitionAt(datastore, target.cell.key().token());
      if (part != null && part.status() == PartitionState.Status.OWNED) {
        for (Intent intent : part.intents()) {
          if (intent.attempt().id().equals(attempt)) {
            context.emit(new Effect.Unlock(datastore, part.id(), intent.prepared()));
            // A later intent is from a late copy of a Prepare, whose first has been applied.
            if (intent.prepared() <= time) {
              apply(context, datastore, intent, positions);
            }
          }
        }
        Long position = target.wrote ? positions.get(target.index) : Long.valueOf(0);
        resolved.add(
            new Resolved(target.index, position != null ? position : recorded(context, target)));
      }
    }
    return resolved;
  }

  private void apply(
      DecisionContext context, long datastore, Intent intent, Map<Integer, Long> positions) {
    // Even where it only checked: the next write to that cell comes after it.
    context.advanceClock(time);
    context.shareTime(time);
    for (Intent.Lock lock : intent.locks()) {
      CellVersion cell = null;
      for (Intent.Write write : lock.writes()) {
        Lifetime lifetime = write.lifetime();
        if (write.renewed()) {
          lifetime = new Lifetime(lifetime.expires() + time - intent.prepared(), lifetime.source());
        }
        // The transaction's own earlier write of the cell has its position only now.
        long replaces =
            cell == null || write.replaces() == CellVersion.NOTHING
                ? write.replaces()
                : cell.position();
        cell =
            context.append(
                datastore, lock.key(), write.version(), replaces, write.body(), lifetime);
        positions.put(write.index(), cell.position());
        context.rememberWrite(datastore, cell, idOf(write.index()), 0);
      }
    }
  }

  /** The position that an earlier resolution gave a write, which outlives the version. */
  private long recorded(DecisionContext context, Target target) {
    RequestId id = idOf(target.index);
    return context
        .recorded(id.digest(target.cell.datastore(), target.cell.key()), id)
        .map(RequestRecord::position)
        .orElse(0L);
  }

  private RequestId idOf(int index) {
    return new RequestId(attempt.text() + "\n" + index, attempt.lifetime());
  }
}
