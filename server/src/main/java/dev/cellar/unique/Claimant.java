package dev.cellar.unique;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.Permit;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.UniqueRule;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.claims.Needs;
import dev.cellar.shard.claims.ProbeHolder;
import dev.cellar.util.Backoff;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Gets the permits for one request's writes. Its caller sends them, passes on what the shards ask
 * for, and sends them again with their permits, until the shards ask for nothing.
 */
public final class Claimant {
  private static final Problem CONTENDED =
      new Problem(
          ErrorCode.UNAVAILABLE,
          "other writers kept claiming the same unique value; nothing was written, so try again");

  /** A value that an operation needs, and the holder that it would be. */
  private record Bid(int index, UniqueValue value, Claim.Holder holder) {}

  private enum Result {
    WON,
    TAKEN,
    UNSETTLED
  }

  /** {@code yielding} are the operations whose cells must give the value up. */
  private record Award(Result result, List<Integer> yielding) {
    static Award of(Result result) {
      return new Award(result, List.of());
    }
  }

  private final ShardRouter router;
  private final Claims claims;
  private final List<PlacedOp> ops;
  private final Map<Long, DatastoreDescriptor> datastores;
  private final Map<CellRef, Integer> lastWrites = new HashMap<>();
  private final Map<Integer, Permit> permits = new HashMap<>();
  private final Set<Long> ownTickets = new HashSet<>();
  private final Backoff backoff = new Backoff(4, 100);
  private Deadline deadline = ShardRouter.deadline();

  /**
   * {@code together} says that the operations stand or fall together, and so may pass values on.
   */
  public Claimant(
      ShardRouter router,
      List<PlacedOp> ops,
      Map<Long, DatastoreDescriptor> datastores,
      boolean together) {
    this.router = router;
    this.ops = ops;
    this.datastores = datastores;
    claims = new Claims(router);
    ops.stream()
        .filter(it -> together && it.op().writes())
        .forEach(it -> lastWrites.put(it.cell(), it.index()));
  }

  /**
   * Refuses writes while a restored datastore's shards have yet to hear of its rules. Every router
   * that knows the datastore knows that.
   */
  public static void requireRulesKnown(ShardRouter router, DatastoreDescriptor datastore) {
    if (awaitsRules(datastore) && awaitsRules(router.freshDatastore(datastore.name()))) {
      throw ProblemException.unavailable(
          "the unique indexes of '%s' are being built again".formatted(datastore.name()));
    }
  }

  /** An operation with its permit. */
  public CellOp permitted(int index) {
    return ops.get(index).op().withPermit(permits.get(index));
  }

  /** Gives the rest of a batch its time anew, since some of it has been decided. */
  void progressed() {
    deadline = ShardRouter.deadline();
  }

  /**
   * Claims what it can. If it gives a problem, the writes fail with that, and are not sent again.
   */
  public Optional<Problem> claim(List<Needs> asked) {
    if (deadline.passed()) {
      return Optional.of(CONTENDED);
    }
    try {
      // Whatever becomes of a claim, the request itself has written nothing.
      if (!new WriteDoubt().track(() -> settle(bids(asked)))) {
        deadline.pause(backoff.failed());
      }
      return Optional.empty();
    } catch (ProblemException e) {
      return Optional.of(
          new Problem(ErrorCode.UNAVAILABLE, "nothing was written: " + e.problem().cause()));
    }
  }

  private static boolean awaitsRules(DatastoreDescriptor datastore) {
    return datastore.state() == DatastoreDescriptor.State.ALTERING
        && UniqueConstraint.allIn(datastore.attachments()).stream()
            .anyMatch(it -> it.phase() == UniqueConstraint.Phase.REBUILDING);
  }

  /** By digest, in the order of the operations. */
  private Collection<List<Bid>> bids(List<Needs> asked) {
    Map<Bytes, Optional<UniqueRule>> rules = new HashMap<>();
    Map<Bytes, List<Bid>> bids = new LinkedHashMap<>();
    for (Needs needs : asked) {
      for (Needs.Need need : needs.values()) {
        DatastoreDescriptor base = requireNonNull(datastores.get(need.datastore()));
        UniqueRule rule = rules.computeIfAbsent(need.salt(), _ -> rule(base, need)).orElse(null);
        if (rule != null) {
          long ticket = Environment.current().random().nextLong();
          ownTickets.add(ticket);
          Claim.Holder holder =
              Claim.Holder.of(ops.get(need.index()).op().key(), ticket, needs.clock());
          bids.computeIfAbsent(need.digest(), _ -> new ArrayList<>())
              .add(new Bid(need.index(), new UniqueValue(base, rule, need.digest()), holder));
        }
      }
    }
    return bids.values();
  }

  /** Empty if the rule has ended, which its shard is about to hear. */
  private Optional<UniqueRule> rule(DatastoreDescriptor base, Needs.Need need) {
    Supplier<Optional<UniqueConstraint>> known =
        () ->
            UniqueConstraint.named(router.latest(base), need.rule())
                .filter(it -> it.rule().salt().equals(need.salt()) && !it.failed());
    Predicate<UniqueConstraint> rebuilding = it -> it.phase() == UniqueConstraint.Phase.REBUILDING;
    if (known.get().filter(rebuilding.negate()).isEmpty()) {
      router.directory().refresh(deadline);
    }
    Optional<UniqueConstraint> constraint = known.get();
    if (constraint.filter(rebuilding).isPresent()) {
      throw ProblemException.unavailable(
          "the unique index '%s' is being built again, and takes no new values until it is ready"
              .formatted(need.rule()));
    }
    return constraint.map(UniqueConstraint::rule);
  }

  /** Tries the first bid for each value, and says whether all of those got an answer. */
  private boolean settle(Collection<List<Bid>> byValue) {
    List<List<Bid>> bids = List.copyOf(byValue);
    List<Boolean> fresh =
        claims.write(
            bids.stream()
                .map(List::getFirst)
                .map(it -> it.value.claim(List.of(it.holder), Condition.ABSENT))
                .toList());
    List<Integer> contested =
        IntStream.range(0, bids.size()).filter(it -> !fresh.get(it)).boxed().toList();
    List<Award> awards = new ArrayList<>(Collections.nCopies(bids.size(), Award.of(Result.WON)));
    List<Award> fought = Claims.inWaves(contested, it -> contest(bids.get(it).getFirst()));
    for (int i = 0; i < contested.size(); i++) {
      awards.set(contested.get(i), fought.get(i));
    }
    // A shard that has been recovered may have lost claims or cells. Only a router with the
    // recovery's catalog can reach it, and that catalog has new rules.
    Set<Bytes> checked = new HashSet<>();
    if (!bids.stream()
        .map(it -> it.getFirst().value)
        .filter(it -> checked.add(it.rule().salt()))
        .allMatch(it -> UniqueConstraint.rulesOf(router.latest(it.base())).contains(it.rule()))) {
      return false;
    }
    for (int i = 0; i < bids.size(); i++) {
      grant(bids.get(i), awards.get(i));
    }
    return !bids.isEmpty() && awards.stream().noneMatch(it -> it.result == Result.UNSETTLED);
  }

  private void grant(List<Bid> rivals, Award award) {
    Bid first = rivals.getFirst();
    Bytes digest = first.value.digest();
    switch (award.result) {
      case WON -> {
        amend(first.index, it -> it.with(first.holder.ticketFor(digest)));
        award.yielding.forEach(
            index -> amend(index, it -> it.with(new Permit.Release(digest, first.index))));
      }
      case TAKEN -> rivals.forEach(bid -> amend(bid.index, it -> it.withTaken(digest)));
      case UNSETTLED -> {}
    }
  }

  private void amend(int index, UnaryOperator<Permit> change) {
    permits.put(index, change.apply(permits.getOrDefault(index, Permit.NONE)));
  }

  /** Takes a claim over from holders that lack the value, or that the same writes take it from. */
  private Award contest(Bid bid) {
    CellVersion stored = claims.read(bid.value).orElse(null);
    if (stored == null) {
      return Award.of(Result.UNSETTLED);
    }
    CellKey own = bid.holder.cell(bid.value.rule());
    List<Claim.Holder> holders = new ArrayList<>(List.of(bid.holder));
    List<Integer> yielding = new ArrayList<>();
    for (Claim.Holder holder : Claim.of(stored).holders()) {
      boolean ours = ownTickets.contains(holder.ticket());
      ProbeHolder.Standing standing = claims.probe(bid.value, holder, !ours);
      CellKey cell = holder.cell(bid.value.rule());
      Integer write = lastWrites.get(new CellRef(bid.value.base().id(), cell));
      boolean has = standing == ProbeHolder.Standing.HAS;
      if (standing == ProbeHolder.Standing.PENDING) {
        return Award.of(Result.UNSETTLED);
      }
      if (cell.equals(own)) {
        continue;
      }
      if (has && write == null) {
        return Award.of(Result.TAKEN);
      }
      if (has) {
        holders.add(holder);
      }
      if (write != null && (has || ours)) {
        yielding.add(write);
      }
    }
    return claims.replace(bid.value, stored, holders)
        ? new Award(Result.WON, yielding)
        : Award.of(Result.UNSETTLED);
  }
}
