package dev.cellar.shard.claims;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Permit;
import dev.cellar.model.PlacedOp;
import dev.cellar.model.RequestId;
import dev.cellar.model.UniqueRule;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Holds the writes of one decision to their datastores' unique rules. A write that stands alone is
 * checked before it is made. Writes that stand or fall together are checked by what they leave.
 */
public final class UniqueCheck {
  /** Bounds an answer. Further values are asked for when the writes come again. */
  private static final int MAX_NEEDS = 4096;

  /** {@code index} names the operation to blame. */
  public record Refusal(int index, Problem problem) {}

  /** A cell's last write, and its latest version before the first. */
  private record Touched(PlacedOp last, Optional<CellVersion> before) {
    /**
     * The version whose values need no tickets. One that is given a new lifetime does not count: it
     * may expire before its intent is applied, and so be missed by a build.
     */
    Optional<CellVersion> keptBy(CellVersion after) {
      return before.filter(it -> it.expires() == 0 || it.expires() == after.expires());
    }
  }

  private final DecisionContext context;
  private final Map<CellRef, Touched> touched = new LinkedHashMap<>();
  private final Set<CellKey> postponed = new HashSet<>();
  private int asked;

  public UniqueCheck(DecisionContext context) {
    this.context = context;
  }

  /** Why a write that stands alone may not give its cell this body, if it may not. */
  public Optional<Problem> alone(
      long datastore, CellOp op, Optional<CellVersion> before, Bytes body) {
    if (rules(datastore, op).isEmpty()) {
      return Optional.empty();
    }
    List<Needs.Need> needs = new ArrayList<>();
    Optional<Refusal> refusal = check(new PlacedOp(0, datastore, op), before, body, needs);
    if (refusal.isPresent() || needs.isEmpty()) {
      return refusal.map(Refusal::problem);
    }
    postponed.add(op.key());
    return Optional.of(ask(needs));
  }

  /**
   * Operations on one cell keep their order, so those behind one that needs claims come again too.
   */
  public Optional<Problem> behindAnother(CellOp op) {
    return !postponed.isEmpty() && postponed.contains(op.key())
        ? Optional.of(ask(List.of()))
        : Optional.empty();
  }

  /** Takes each of the operations that stand or fall together, before it is decided. */
  public void note(int index, long datastore, CellOp op) {
    if (op.writes() && !rules(datastore, op).isEmpty()) {
      PlacedOp placed = new PlacedOp(index, datastore, op);
      Touched earlier = touched.get(placed.cell());
      touched.put(
          placed.cell(),
          new Touched(
              placed, earlier != null ? earlier.before : context.head(datastore, op.key())));
    }
  }

  /** Why the noted writes, which have now been made, must be undone. */
  public Optional<Refusal> together() {
    List<Needs.Need> needs = new ArrayList<>();
    for (Touched cell : touched.values()) {
      long datastore = cell.last.datastore();
      Optional<Refusal> refusal =
          context
              .head(datastore, cell.last.op().key())
              .filter(it -> it.liveAt(context.now()))
              .flatMap(after ->
                  check(
                      cell.last,
                      cell.keptBy(after),
                      requireNonNull(loaded(context, datastore, after).body()),
                      needs));
      if (refusal.isPresent()) {
        return refusal;
      }
    }
    return needs.isEmpty()
        ? Optional.empty()
        : Optional.of(new Refusal(needs.getFirst().index(), ask(needs)));
  }

  static boolean usable(
      DecisionContext context, long datastore, CellKey key, Permit.Ticket ticket) {
    RequestId id = ticket.revocation();
    return !ticket.lapsedAt(context.now())
        && context.recorded(id.digest(datastore, key), id).isEmpty();
  }

  static CellVersion loaded(DecisionContext context, long datastore, CellVersion live) {
    return live.loaded() ? live : context.load(datastore, live);
  }

  private Optional<Refusal> check(
      PlacedOp write, Optional<CellVersion> before, Bytes body, List<Needs.Need> needs) {
    long datastore = write.datastore();
    CellKey key = write.op().key();
    Permit permit = Objects.requireNonNullElse(write.op().permit(), Permit.NONE);
    for (UniqueRule rule : rules(datastore, write.op())) {
      Set<Bytes> values = rule.digests(body).orElse(null);
      if (values == null) {
        String detail =
            "a cell may have at most %d values in the unique index '%s'"
                .formatted(UniqueRule.MAX_VALUES, rule.name());
        return Optional.of(new Refusal(write.index(), new Problem(ErrorCode.TOO_LARGE, detail)));
      }
      for (Permit.Release release : permit.releases()) {
        if (values.contains(release.digest())) {
          return Optional.of(new Refusal(release.heir(), rule.violation()));
        }
      }
      // Where the old body is too much to read, asking for a claim is safe.
      Set<Bytes> had =
          before
              .filter(it ->
                  !values.isEmpty()
                      && it.liveAt(context.now())
                      && (it.loaded() || context.mayLoad(it)))
              .map(it -> rule.digestsOf(loaded(context, datastore, it)))
              .orElse(Set.of());
      for (Bytes value : values) {
        if (had.contains(value)) {
          continue;
        }
        if (permit.taken().contains(value)) {
          return Optional.of(new Refusal(write.index(), rule.violation()));
        }
        if (permit.tickets().stream()
            .noneMatch(it -> it.digest().equals(value) && usable(context, datastore, key, it))) {
          needs.add(new Needs.Need(write.index(), datastore, rule.name(), rule.salt(), value));
        }
      }
    }
    return Optional.empty();
  }

  private Problem ask(List<Needs.Need> needs) {
    List<Needs.Need> some = needs.subList(0, Math.min(needs.size(), MAX_NEEDS - asked));
    asked += some.size();
    return new Needs(context.now(), some).problem();
  }

  private List<UniqueRule> rules(long datastore, CellOp op) {
    return context.definition(datastore).rulesOn(op.key().column());
  }
}
