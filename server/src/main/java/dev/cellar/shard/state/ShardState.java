package dev.cellar.shard.state;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.shard.state.PartitionState.Extent;
import dev.cellar.sql.CellTable;
import dev.cellar.sql.Slot;
import dev.cellar.util.Bytes;
import dev.cellar.util.SharedMap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a shard knows beside its cells, as one immutable value.
 *
 * @param last the last accepted batch
 * @param clock microseconds since the epoch; no cell that this shard owns is later
 */
public record ShardState(
    EffectBatch.Id last, long clock, Map<Long, DatastoreState> datastores, Past past) {
  public static final ShardState EMPTY =
      new ShardState(EffectBatch.Id.NONE, 0, Map.of(), new Past(Set.of(), List.of()));

  /** The map is persistent, so that a write costs no more on a shard with many datastores. */
  public ShardState {
    datastores = SharedMap.of(datastores);
  }

  /** The datastores that differ from those of another state. */
  public List<SharedMap.Change<Long, DatastoreState>> changesSince(ShardState old) {
    return persistent().changesSince(old.persistent());
  }

  /**
   * What must never begin again.
   *
   * @param endedMoves the highest ids only, ascending
   */
  public record Past(Set<Long> droppedDatastores, List<Long> endedMoves) {
    private static final int KEPT_MOVES = 4096;

    public boolean ended(long move) {
      return endedMoves.contains(move)
          || (endedMoves.size() == KEPT_MOVES && move < endedMoves.getFirst());
    }

    Past ending(long move) {
      List<Long> all =
          Stream.concat(endedMoves.stream(), Stream.of(move)).distinct().sorted().toList();
      return new Past(
          droppedDatastores,
          List.copyOf(all.subList(Math.max(0, all.size() - KEPT_MOVES), all.size())));
    }

    Past dropping(long datastore) {
      return new Past(
          Stream.concat(droppedDatastores.stream(), Stream.of(datastore))
              .collect(Collectors.toUnmodifiableSet()),
          endedMoves);
    }
  }

  /** The datastore as this shard has it. The refusal sends the caller elsewhere. */
  public DatastoreState datastore(long datastore) {
    DatastoreState datastoreState = datastores.get(datastore);
    if (datastoreState == null) {
      throw past.droppedDatastores.contains(datastore)
          ? ProblemException.datastoreDropped()
          : new ProblemException(ErrorCode.WRONG_SHARD, "the datastore is not on this shard yet");
    }
    return datastoreState;
  }

  /** The shard's record of a partition, in any status. Empty too if it lacks the datastore. */
  public Optional<PartitionState> partition(long datastore, long id) {
    return Optional.ofNullable(datastores.get(datastore)).flatMap(known -> known.part(id));
  }

  /** The same for the partition that holds a token, or null. */
  public @Nullable PartitionState partitionAt(long datastore, Bytes token) {
    DatastoreState known = datastores.get(datastore);
    return known == null ? null : known.partitionAt(token);
  }

  /** The intents in the partition that holds a token; none unless this shard answers for it. */
  public List<Intent> intentsAt(long datastore, Bytes token) {
    PartitionState part = partitionAt(datastore, token);
    return part == null || !part.owned() ? List.of() : part.intents();
  }

  /** Whether this shard answers for a cell, and a transaction has a lock on it. */
  public boolean locked(long datastore, CellKey key) {
    List<Intent> intents = intentsAt(datastore, key.token());
    return !intents.isEmpty() && intents.stream().anyMatch(it -> it.lockOn(key) != null);
  }

  /**
   * The earliest time at which a transaction that has prepared here may still write under some
   * tokens, or {@link Long#MAX_VALUE}.
   */
  public long earliestPrepared(long datastore, TokenRange tokens) {
    DatastoreState known = datastores.get(datastore);
    List<PartitionState> parts =
        known == null ? List.of() : tokens.overlapping(known.parts(), PartitionState::range);
    long earliest = Long.MAX_VALUE;
    for (PartitionState part : parts) {
      for (Intent intent : part.intents()) {
        if (part.owned() && intent.writesIn(tokens)) {
          earliest = Math.min(earliest, intent.prepared());
        }
      }
    }
    return earliest;
  }

  public CellTable table(long datastore) {
    return datastore(datastore).table();
  }

  /** The partitions of a datastore that take writes here; none if the shard does not have it. */
  public List<PartitionState> owned(long datastore) {
    DatastoreState known = datastores.get(datastore);
    return known == null
        ? List.of()
        : known.parts().stream().filter(it -> it.status() == PartitionState.Status.OWNED).toList();
  }

  /** The partition that serves a token here. Strong requests are turned away by a fence. */
  public PartitionState owner(long datastore, Bytes token, ReadConsistency consistency) {
    PartitionState part = datastore(datastore).partitionAt(token);
    if (part == null || !part.owned()) {
      String to = part == null ? null : part.transfer().to();
      throw new Problem(ErrorCode.WRONG_SHARD, "the partition is on another shard", to).exception();
    }
    if (part.status() == PartitionState.Status.FENCED && consistency == ReadConsistency.STRONG) {
      throw ProblemException.unavailable(
          "the partition is being handed to " + part.transfer().to() + ", which does not answer");
    }
    return part;
  }

  /** A batch counts only if it follows the last accepted one, in the term that decided it. */
  public boolean accepts(EffectBatch batch, long entryTerm) {
    return batch.previous().equals(last) && batch.id().term() == entryTerm;
  }

  public ShardState after(EffectBatch batch) {
    return after(batch.effects()).closing(batch);
  }

  /** A run of appends to one datastore changes the state once. */
  public ShardState after(List<Effect> effects) {
    ShardState state = this;
    List<CellVersion> run = new ArrayList<>();
    long runsIn = 0;
    for (Effect effect : effects) {
      switch (effect) {
        case Effect.Remember _ -> {}
        case Effect.Append(var datastore, var cell) -> {
          if (datastore != runsIn) {
            state = state.appending(runsIn, run);
            run.clear();
            runsIn = datastore;
          }
          run.add(cell);
        }
        case Effect.Reach _,
            Effect.Remove _,
            Effect.Rewrite _,
            Effect.SetHiding _,
            Effect.SetNote _,
            Effect.Define _,
            Effect.Drop _,
            Effect.SetPart _,
            Effect.PutEntries _,
            Effect.PurgeEntries _,
            Effect.Lock _,
            Effect.Unlock _,
            Effect.ForgetPart _,
            Effect.EndMove _ -> {
          state = state.appending(runsIn, run).after(effect);
          run.clear();
        }
      }
    }
    return state.appending(runsIn, run);
  }

  /** The state once a batch whose effects are already in it has been accepted. */
  public ShardState closing(EffectBatch batch) {
    return new ShardState(batch.id(), batch.clock(), datastores, past);
  }

  public ShardState after(Effect effect) {
    return switch (effect) {
      case Effect.Append(var datastore, var cell) -> appending(datastore, List.of(cell));
      case Effect.Remember _ -> this;
      case Effect.Reach(var datastore, var partition, var position) ->
          withExtent(datastore, partition, extent -> extent.reaching(position));
      case Effect.Remove(var datastore, var id, var slots, var _, var through, var version) -> {
        long freed = slots.stream().mapToLong(Slot::weight).sum();
        yield withExtent(datastore, id, extent -> extent.removing(freed, through, version));
      }
      case Effect.Rewrite rewrite ->
          withExtent(
              rewrite.datastore(),
              rewrite.partition(),
              it -> it.removing(rewrite.freedBytes(), 0, 0));
      case Effect.PutEntries(var datastore, var partition, var entries) ->
          withExtent(datastore, partition, extent -> extent.adding(entries));
      case Effect.PurgeEntries(var datastore, var partition, var purge, var freed) ->
          withExtent(datastore, partition, extent -> extent.removing(freed, purge.through(), 0));
      case Effect.SetHiding(var datastore, var partition, var through) ->
          withExtent(datastore, partition, extent -> extent.hiding(through));
      case Effect.SetNote(var datastore, var partition, var name, var note) -> {
        PartitionState old = datastore(datastore).part(partition).orElseThrow();
        Map<String, PartitionNote> notes = new HashMap<>(old.notes());
        notes.compute(name, (_, _) -> note);
        yield with(datastore(datastore).with(old.with(notes)));
      }
      case Effect.Lock(var datastore, var partition, var intent) ->
          withIntents(datastore, partition, old -> Stream.concat(old, Stream.of(intent)));
      case Effect.Unlock(var datastore, var partition, var prepared) ->
          withIntents(datastore, partition, old -> old.filter(it -> it.prepared() != prepared));
      case Effect.Define(var definition) -> {
        DatastoreState known = datastores.get(definition.id());
        yield with(DatastoreState.of(definition, known == null ? List.of() : known.parts()));
      }
      case Effect.Drop(var datastore) ->
          new ShardState(last, clock, persistent().minus(datastore), past.dropping(datastore));
      case Effect.SetPart(var datastore, var part) -> with(datastore(datastore).with(part));
      case Effect.ForgetPart(var datastore, var partition) ->
          with(datastore(datastore).without(partition));
      case Effect.EndMove(var move) -> new ShardState(last, clock, datastores, past.ending(move));
    };
  }

  public ShardState with(DatastoreState datastoreState) {
    long id = datastoreState.definition().id();
    return new ShardState(last, clock, persistent().plus(id, datastoreState), past);
  }

  private ShardState appending(long datastore, List<CellVersion> cells) {
    return cells.isEmpty() ? this : with(datastore(datastore).appending(cells));
  }

  private SharedMap<Long, DatastoreState> persistent() {
    return SharedMap.of(datastores);
  }

  private ShardState withIntents(
      long datastore, long partition, UnaryOperator<Stream<Intent>> edit) {
    PartitionState old = datastore(datastore).part(partition).orElseThrow();
    return with(
        datastore(datastore).with(old.withIntents(edit.apply(old.intents().stream()).toList())));
  }

  private ShardState withExtent(long datastore, long partition, UnaryOperator<Extent> edit) {
    PartitionState old = datastore(datastore).part(partition).orElseThrow();
    return with(datastore(datastore).with(old.with(edit.apply(old.extent()))));
  }
}
