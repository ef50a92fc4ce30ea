package dev.cellar.shard.intents;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.rpc.Message;
import dev.cellar.shard.LockWaits;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.PlannedOperation;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Asks a shard to lock the cells of its share, and to store what it would write to them. Everything
 * that can fail fails here, so an intent can always be applied.
 */
@JsonTypeName("Prepare")
public record Prepare(Share share) implements Message<Vote> {
  /** A partition's intents must fit in the last entry of its move, beside its notes. */
  static final long MAX_PARTITION_BYTES = 8 << 20;

  private static final int MAX_PARTITION_INTENTS = 1024;

  /** Intents are in memory, and go in one message with a copy of the shard. */
  private static final long MAX_SHARD_BYTES = 32 << 20;

  /** Adding up a whole shard is worth it only for an intent of this size. */
  private static final long LARGE_BYTES = 16 << 10;

  private record Home(long datastore, long partition) {}

  public Vote run(ShardReplica replica) {
    share.admit(replica);
    return replica.submit(
        new PlannedOperation<>(share.lookups(), share.bytes(), it -> decide(it, replica.waits())));
  }

  public Vote decide(DecisionContext context, LockWaits waits) {
    CellRef first = share.ops().getFirst().cell();
    context.owner(first.datastore(), first.key().token());
    Optional<Vote> obstacle = share.obstacle(context, waits, true);
    if (obstacle.isPresent()) {
      return obstacle.get();
    }
    Map<CellRef, Intent.Lock> locks = new LinkedHashMap<>();
    share.ops().forEach(it -> locks.computeIfAbsent(it.cell(), cell -> lock(context, cell)));
    long prepared = context.nextPosition();
    Vote vote = share.decide(context, prepared, Vote.Sizes.NONE);
    if (vote instanceof Vote.Yes yes) {
      addWrites(context.effects(), yes.outcomes(), locks);
      context.undo();
      context.advanceClock(prepared);
      store(context, prepared, locks);
    }
    return vote;
  }

  private static Intent.Lock lock(DecisionContext context, CellRef cell) {
    long expires =
        context
            .head(cell.datastore(), cell.key())
            .filter(it -> it.liveAt(context.now()))
            .map(CellVersion::expires)
            .orElse(0L);
    return new Intent.Lock(cell.key(), expires, new ArrayList<>());
  }

  /** Each write that changes its cell has emitted one version, and nothing else. */
  private void addWrites(
      List<Effect> effects, List<Outcome> outcomes, Map<CellRef, Intent.Lock> locks) {
    List<PlacedOp> writes =
        IntStream.range(0, outcomes.size())
            .filter(i -> outcomes.get(i) instanceof Outcome.Written)
            .mapToObj(share.ops()::get)
            .toList();
    if (effects.size() != writes.size()) {
      throw new IllegalStateException("an intent cannot hold the effects of these writes");
    }
    for (int i = 0; i < writes.size(); i++) {
      PlacedOp placed = writes.get(i);
      CellVersion cell = ((Effect.Append) effects.get(i)).cell();
      Intent.Lock lock = requireNonNull(locks.get(placed.cell()));
      boolean renewed = cell.expires() != 0 && cell.expires() != lock.expires();
      Lifetime lifetime = new Lifetime(cell.expires(), cell.lifetimeSource());
      lock.writes()
          .add(
              new Intent.Write(
                  placed.index(), cell.version(), cell.replaces(), cell.body(), lifetime, renewed));
    }
  }

  private void store(DecisionContext context, long prepared, Map<CellRef, Intent.Lock> locks) {
    Map<Home, List<Intent.Lock>> homes = new LinkedHashMap<>();
    locks.forEach((cell, lock) -> {
      long partition = context.owner(cell.datastore(), cell.key().token()).id();
      homes
          .computeIfAbsent(new Home(cell.datastore(), partition), _ -> new ArrayList<>())
          .add(lock);
    });
    long bytes = 0;
    for (var home : homes.entrySet()) {
      long datastore = home.getKey().datastore;
      Intent intent = new Intent(share.attempt(), prepared, home.getValue());
      context.emit(new Effect.Lock(datastore, home.getKey().partition, intent));
      bytes += intent.bytes();
      PartitionState part = context.owner(datastore, intent.locks().getFirst().key().token());
      if (part.intents().size() > MAX_PARTITION_INTENTS
          || part.intentBytes() > MAX_PARTITION_BYTES) {
        throw overloaded("partition");
      }
    }
    if (bytes > LARGE_BYTES && intentBytes(context.state()) > MAX_SHARD_BYTES) {
      throw overloaded("shard");
    }
  }

  private static long intentBytes(ShardState state) {
    return state.datastores().values().stream()
        .flatMap(datastore -> datastore.parts().stream())
        .filter(PartitionState::owned)
        .mapToLong(PartitionState::intentBytes)
        .sum();
  }

  private static ProblemException overloaded(String what) {
    return new ProblemException(
        ErrorCode.OVERLOADED, "the " + what + " has more unfinished transactions than it can take");
  }
}
