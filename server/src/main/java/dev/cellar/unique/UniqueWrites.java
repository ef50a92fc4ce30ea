package dev.cellar.unique;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.error.Problem;
import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.ReadConsistency;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.claims.Needs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Sends writes as {@link Dispatch} does, and again with permits where their shards ask.
 *
 * @param admitted the same for each sending, so that none can outlive the record of its request id
 */
public record UniqueWrites(
    ShardRouter router, DatastoreDescriptor datastore, boolean atomic, long admitted) {
  public List<Outcome> run(List<CellOp> ops) {
    Claimant.requireRulesKnown(router, datastore);
    List<Outcome> outcomes = send(ops);
    for (Outcome outcome : outcomes) {
      if (asking(outcome) != null) {
        return complete(ops, new ArrayList<>(outcomes));
      }
    }
    return outcomes;
  }

  /**
   * An operation whose shard asks has certainly written nothing, so it is the same to send it anew.
   */
  private List<Outcome> complete(List<CellOp> ops, List<Outcome> outcomes) {
    List<Integer> open = IntStream.range(0, ops.size()).boxed().toList();
    List<PlacedOp> placed =
        open.stream().map(it -> new PlacedOp(it, datastore.id(), ops.get(it))).toList();
    Claimant claimant = new Claimant(router, placed, Map.of(datastore.id(), datastore), atomic);
    while (true) {
      int sent = open.size();
      open = open.stream().filter(it -> asking(outcomes.get(it)) != null).toList();
      if (open.isEmpty()) {
        return outcomes;
      }
      if (open.size() < sent) {
        claimant.progressed();
      }
      List<Needs> asked =
          atomic
              ? List.of(needs(outcomes.getFirst()))
              : open.stream().map(it -> needs(outcomes.get(it)).of(it)).toList();
      Optional<Problem> failure = claimant.claim(asked);
      List<Outcome> again =
          failure.isPresent()
              ? Collections.nCopies(open.size(), new Outcome.Failed(failure.get()))
              : send(open.stream().map(claimant::permitted).toList());
      for (int i = 0; i < open.size(); i++) {
        outcomes.set(open.get(i), again.get(i));
      }
    }
  }

  private List<Outcome> send(List<CellOp> ops) {
    return new Dispatch(router).run(datastore, ops, atomic, ReadConsistency.STRONG, admitted);
  }

  private static Needs needs(Outcome outcome) {
    return Needs.in(requireNonNull(asking(outcome))).orElseThrow();
  }

  private static @Nullable Problem asking(Outcome outcome) {
    Problem problem =
        outcome instanceof Outcome.Failed failed
            ? failed.problem()
            : outcome instanceof Outcome.Aborted aborted ? aborted.problem() : null;
    return problem != null && problem.code() == ErrorCode.CLAIMS_NEEDED ? problem : null;
  }
}
