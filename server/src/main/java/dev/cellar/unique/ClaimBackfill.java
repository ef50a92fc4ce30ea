package dev.cellar.unique;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.KeyRange;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.TokenRange;
import dev.cellar.model.UniqueRule;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.routing.TokenScope;
import dev.cellar.rpc.Message;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.Scan;
import dev.cellar.shard.claims.ProbeHolder;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Builds a unique rule: waits until every shard enforces it, and then makes each cell a holder of
 * its values. It keeps nothing durable but the claims, so it can be run again, or twice at once.
 */
public final class ClaimBackfill {
  private static final int PAGE = 500;
  private static final int MAX_LISTED = 100;
  private static final int MAX_HOLDERS = 16;

  /** Answers once a shard has the rule, and no intent from before it. */
  @JsonTypeName("AwaitRule")
  public record AwaitRule(TokenScope scope, UniqueRule rule)
      implements Message.Query<TokenScope.Covered<Boolean>> {
    public TokenScope.Covered<Boolean> run(ShardReplica replica) {
      return replica.read(
          ReadConsistency.STRONG,
          view ->
              scope.answer(
                  view.state(),
                  pieces -> {
                    if (!view.state()
                        .datastore(scope.datastore())
                        .definition()
                        .rulesOn(rule.column())
                        .contains(rule)) {
                      throw ProblemException.refused("a shard has yet to hear of the unique index");
                    }
                    pieces.forEach(it -> view.awaitIntents(scope.datastore(), it.range()));
                    return true;
                  }));
    }
  }

  private record Held(UniqueValue value, CellKey cell) {}

  private final ShardRouter router;
  private final Claims claims;
  private final DatastoreDescriptor base;
  private final UniqueConstraint constraint;
  private final UniqueRule rule;
  private final Set<Bytes> duplicates = new LinkedHashSet<>();
  private @Nullable String problem;

  public ClaimBackfill(ShardRouter router, DatastoreDescriptor base, UniqueConstraint constraint) {
    this.router = router;
    this.base = base;
    this.constraint = constraint;
    claims = new Claims(router);
    rule = constraint.rule();
  }

  /** Reads at most {@code rate} cells a second, and records the result unless it is stopped. */
  public void run(IntSupplier rate, BooleanSupplier stopped) {
    if (!constraint.failed()) {
      new FanOut(router, base).range(TokenRange.ALL, scope -> new AwaitRule(scope, rule));
    }
    for (KeyRange rest = KeyRange.ALL; rest != null && !hopeless(); ) {
      if (stopped.getAsBoolean() || !isCurrent(router.latest(base))) {
        return;
      }
      int limit = Math.min(PAGE, rate.getAsInt());
      Deadline paced = Deadline.inMillis(1000L * limit / rate.getAsInt());
      try {
        Scan.Page page = new ShardReads(router).scan(router.latest(base), rest, limit);
        claimAll(page.cells());
        rest = page.rest();
      } catch (ProblemException _) {
        paced = Deadline.inMillis(500); // The same page again, since starting over may take long.
      }
      if (rest != null) {
        paced.pause(paced.millisLeft());
      }
    }
    UniqueConstraint built = constraint.built(List.copyOf(duplicates), problem);
    new DatastoreService(router)
        .alter(
            base.name(),
            it -> isCurrent(it) ? it.altered(it.settings(), built.addedTo(it.attachments())) : it);
  }

  private boolean isCurrent(DatastoreDescriptor datastore) {
    return UniqueConstraint.named(datastore, rule.name()).equals(Optional.of(constraint));
  }

  private boolean hopeless() {
    return constraint.phase() != UniqueConstraint.Phase.REBUILDING
        && duplicates.size() == MAX_LISTED;
  }

  private void claimAll(List<CellVersion> cells) {
    List<Held> all = new ArrayList<>();
    for (CellVersion cell : cells) {
      if (cell.key().column().equals(rule.column())) {
        Optional<Set<Bytes>> digests = rule.digests(requireNonNull(cell.body()));
        if (digests.isEmpty()) {
          problem =
              "the row '%s' has more than %d values"
                  .formatted(cell.key().row().text(), UniqueRule.MAX_VALUES);
        }
        digests
            .orElse(Set.of())
            .forEach(it -> all.add(new Held(new UniqueValue(base, rule, it), cell.key())));
      }
    }
    List<Boolean> fresh =
        claims.write(
            all.stream()
                .map(it -> it.value.claim(List.of(Claim.Holder.of(it.cell)), Condition.ABSENT))
                .toList());
    Map<Bytes, List<Held>> contested =
        IntStream.range(0, all.size())
            .filter(it -> !fresh.get(it))
            .mapToObj(all::get)
            .collect(
                Collectors.groupingBy(
                    it -> it.value.digest(), LinkedHashMap::new, Collectors.toList()));
    List<Bytes> digests = List.copyOf(contested.keySet());
    List<Integer> holders = Claims.inWaves(List.copyOf(contested.values()), this::joinAll);
    for (int i = 0; i < digests.size(); i++) {
      if (holders.get(i) > 1 && duplicates.size() < MAX_LISTED) {
        duplicates.add(digests.get(i));
        problem = "several cells have the same value";
      }
    }
  }

  /** Gives the most cells that were found with the value at once. */
  private int joinAll(List<Held> sameValue) {
    int most = 0;
    for (int i = 0; i < sameValue.size() && most < MAX_HOLDERS; i++) {
      Deadline deadline = ShardRouter.deadline();
      Optional<Integer> holders = join(sameValue.get(i));
      while (holders.isEmpty()) {
        if (deadline.passed()) {
          throw ProblemException.unavailable("writers keep claiming a value");
        }
        deadline.pause(20);
        holders = join(sameValue.get(i));
      }
      most = Math.max(most, holders.get());
    }
    return most;
  }

  /**
   * Adds a cell to a claim, and says how many have the value. Empty if a writer got in the way. The
   * newest holder is probed first, so a handover cannot make a value show twice.
   */
  private Optional<Integer> join(Held held) {
    Claim.Holder own = Claim.Holder.of(held.cell);
    CellVersion stored = claims.read(held.value).orElse(null);
    if (stored == null) {
      return Optional.of(1)
          .filter(_ ->
              claims.write(List.of(held.value.claim(List.of(own), Condition.ABSENT))).getFirst());
    }
    List<Claim.Holder> holders = new ArrayList<>(Claim.of(stored).holders());
    if (holders.stream().noneMatch(it -> it.cell(rule).equals(held.cell))) {
      holders.add(own);
    } else if (holders.size() == 1) {
      return Optional.of(1);
    }
    List<Claim.Holder> having = new ArrayList<>();
    for (Claim.Holder holder : holders) {
      ProbeHolder.Standing standing = claims.probe(held.value, holder, true);
      if (standing == ProbeHolder.Standing.PENDING) {
        return Optional.empty();
      }
      if (standing == ProbeHolder.Standing.HAS && having.size() < MAX_HOLDERS) {
        having.add(holder);
      }
    }
    return Optional.of(having.size()).filter(_ -> claims.replace(held.value, stored, having));
  }
}
