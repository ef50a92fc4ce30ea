package dev.cellar.transaction;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ReadView;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.partitions.Ownership;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.Intent;
import dev.cellar.shard.state.PartitionNote;
import dev.cellar.shard.state.PartitionState;
import dev.cellar.shard.state.ShardState;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.util.List;
import java.util.OptionalLong;

/**
 * On a shard's leader: keeps the ledger's entries for as long as an intent might need one, however
 * long its shard is down. A hold on each partition stops purging, and moves only when a survey of
 * every token has found no older intent.
 *
 * <p>An entry's position is at or after its commit time, and so after the position of each of its
 * intents. Those all existed before the entry did, and last until they are applied.
 */
final class LedgerKeeper {
  static final String NOTE = "transactions";

  private static final long REST_MILLIS = 60_000;
  private static final long CALL_MILLIS = 5000;

  /** Asks a shard's leader what it owns, and for its oldest intent. */
  @JsonTypeName("SurveyIntents")
  record SurveyIntents() implements Message.Query<Survey> {
    Survey run(ShardReplica replica) {
      return replica.read(ReadConsistency.STRONG, view -> Survey.of(view.state()));
    }
  }

  /** {@code oldest} is {@link Long#MAX_VALUE} if there is no intent. */
  record Survey(Ownership owned, long oldest) {
    static Survey of(ShardState state) {
      return new Survey(
          Ownership.of(state),
          state.datastores().values().stream()
              .flatMap(datastore -> datastore.parts().stream())
              .filter(PartitionState::owned)
              .flatMap(part -> part.intents().stream())
              .mapToLong(Intent::prepared)
              .min()
              .orElse(Long.MAX_VALUE));
    }
  }

  private final ClusterDirectory directory;

  LedgerKeeper(ClusterDirectory directory) {
    this.directory = directory;
  }

  /** Keeps the entry that is about to be written, and all later ones. */
  static void hold(DecisionContext context, long ledger, Bytes token) {
    PartitionState part = context.owner(ledger, token);
    if (!part.notes().containsKey(NOTE)) {
      context.emit(
          new Effect.SetNote(
              ledger, part.id(), NOTE, new PartitionNote(context.now(), Bytes.EMPTY)));
    }
  }

  /**
   * The position of the oldest intent anywhere. Empty unless the surveys cover every token: an
   * intent may have moved from a shard that was asked late to one that was asked early.
   */
  static OptionalLong oldestIntent(Catalog catalog, List<Survey> surveys) {
    for (DatastoreDescriptor datastore : catalog.datastores().values()) {
      if (datastore.usable() && !datastore.settings().leaderless()) {
        List<TokenRange> open = List.of(TokenRange.ALL);
        for (Survey survey : surveys) {
          List<TokenRange> owned =
              survey.owned.claims().getOrDefault(datastore.id(), List.of()).stream()
                  .map(Ownership.Claim::range)
                  .toList();
          open = open.stream().flatMap(range -> range.minus(owned).stream()).toList();
        }
        if (!open.isEmpty()) {
          return OptionalLong.empty();
        }
      }
    }
    return surveys.stream().mapToLong(Survey::oldest).min();
  }

  long step(ShardReplica replica) {
    DatastoreDescriptor ledger = directory.catalog().datastores().get(DatastoreNames.LEDGER);
    if (ledger == null || held(replica.state(), ledger.id()).isEmpty()) {
      return REST_MILLIS;
    }
    try {
      ShardState start = replica.read(ReadConsistency.STRONG, ReadView::state);
      Deadline deadline = Deadline.inMillis(CALL_MILLIS);
      Catalog catalog = directory.refresh(deadline);
      List<Survey> surveys =
          Parallel.map(
              catalog.shards().keySet(),
              shard -> directory.callLeader(shard, new SurveyIntents(), deadline));
      oldestIntent(catalog, surveys)
          .ifPresent(
              oldest -> replica.submit(context -> advance(context, ledger.id(), start, oldest)));
    } catch (ProblemException _) {
      // The holds stay. A shard that is down has warnings of its own.
    }
    return REST_MILLIS;
  }

  /** Lets go of the entries that were there at the survey's start, and precede every intent. */
  static boolean advance(DecisionContext context, long ledger, ShardState start, long oldest) {
    long through = Math.min(start.clock(), oldest - 1);
    for (PartitionState part : held(context.state(), ledger)) {
      if (start.partition(ledger, part.id()).filter(PartitionState::settled).isPresent()
          && requireNonNull(part.notes().get(NOTE)).hold() < through) {
        PartitionNote note =
            part.extent().lastPosition() <= through
                ? null
                : new PartitionNote(through, Bytes.EMPTY);
        context.emit(new Effect.SetNote(ledger, part.id(), NOTE, note));
      }
    }
    return true;
  }

  private static List<PartitionState> held(ShardState state, long ledger) {
    return state.owned(ledger).stream().filter(it -> it.notes().containsKey(NOTE)).toList();
  }
}
