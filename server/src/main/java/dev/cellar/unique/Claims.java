package dev.cellar.unique;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.datastore.DatastoreService;
import dev.cellar.error.ProblemException;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.UniqueRule;
import dev.cellar.routing.Dispatch;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.cells.ReadHistory;
import dev.cellar.shard.claims.ProbeHolder;
import dev.cellar.util.Bytes;
import dev.cellar.util.Parallel;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Gatherers;

/** The hidden datastore of claims, as any node reaches it. The first unique index makes it. */
public record Claims(ShardRouter router) {
  private static final int CALLS_AT_ONCE = 64;
  private static final int CELLS_AT_ONCE = 1000;
  private static final int MAX_ERASED_VERSIONS = 1000;
  private static final long TOMBSTONE_MICROS = 60_000_000;

  /** No user can name it, so it is never dropped. */
  public DatastoreDescriptor datastore() {
    DatastoreDescriptor known =
        router.directory().catalog().datastores().get(DatastoreNames.CLAIMS);
    if (known != null && known.usable()) {
      return known;
    }
    DatastoreSettings settings =
        new DatastoreSettings(
            Partitioning.HASH, 0, null, DatastoreSettings.DEFAULT_SPLIT_BYTES, 0, 1);
    return new DatastoreService(router)
        .create(DatastoreNames.CLAIMS, 0, settings, Map.of())
        .datastore();
  }

  /** For each duplicate that a build found, the rows that had it, while its claim names several. */
  public List<List<String>> duplicates(UniqueConstraint constraint) {
    return read(constraint.duplicates()).stream()
        .flatMap(Optional::stream)
        .map(it -> Claim.of(it).holders().stream().map(Claim.Holder::row).sorted().toList())
        .filter(rows -> rows.size() > 1)
        .toList();
  }

  /** Runs the erasure of some rows, and then removes the claims of the values that they had. */
  public long erasing(
      DatastoreDescriptor base, Bytes token, List<Bytes> rows, Supplier<Long> erase) {
    List<UniqueValue> values = new ArrayList<>();
    for (UniqueConstraint constraint : UniqueConstraint.allIn(base.attachments())) {
      UniqueRule rule = constraint.rule();
      inWaves(rows, row -> everHad(base, rule, new CellKey(token, row, rule.column()))).stream()
          .flatMap(Set::stream)
          .distinct()
          .forEach(digest -> values.add(new UniqueValue(base, rule, digest)));
    }
    long versions = erase.get();
    try {
      inWaves(values, value -> read(value).filter(stored -> prune(value, stored, false)));
    } catch (ProblemException _) {
      // The sweeper removes them.
    }
    return versions;
  }

  /** The values in a cell's latest versions. */
  private Set<Bytes> everHad(DatastoreDescriptor base, UniqueRule rule, CellKey cell) {
    Set<Bytes> digests = new LinkedHashSet<>();
    long from = CellOp.MAX_READ_VERSION;
    for (int left = MAX_ERASED_VERSIONS; left > 0; ) {
      var read = new ReadHistory(base.id(), cell, from, left, ReadConsistency.STRONG);
      ReadHistory.Page page = router.call(base, cell.token(), read, read.consistency());
      page.cells().stream()
          .filter(it -> !it.deleted())
          .forEach(it -> digests.addAll(rule.digestsOf(it)));
      if (!page.more() || page.cells().isEmpty()) {
        break;
      }
      left -= page.cells().size();
      from = page.cells().getLast().version() - 1;
    }
    return digests;
  }

  Optional<CellVersion> read(UniqueValue value) {
    return read(List.of(value.digest())).getFirst();
  }

  private List<Optional<CellVersion>> read(List<Bytes> digests) {
    return send(digests.stream().map(it -> CellOp.get(Claim.key(it))).toList()).stream()
        .map(it ->
            it instanceof Outcome.Found(var cell)
                ? Optional.of(cell)
                : Optional.<CellVersion>empty())
        .toList();
  }

  /** Makes conditional writes, and says of each whether its condition held. */
  List<Boolean> write(List<CellOp> writes) {
    return send(writes).stream().map(Outcome.Written.class::isInstance).toList();
  }

  /** Gives a claim other holders, unless it has changed since it was read. */
  boolean replace(UniqueValue value, CellVersion stored, List<Claim.Holder> holders) {
    CellOp write = holders.isEmpty() ? removal(stored) : value.claim(holders, unchanged(stored));
    return write(List.of(write)).getFirst();
  }

  static CellOp removal(CellVersion stored) {
    return new CellOp(
        CellOp.Kind.DELETE, stored.key(), null, unchanged(stored), 0, TOMBSTONE_MICROS, null);
  }

  ProbeHolder.Standing probe(UniqueValue value, Claim.Holder holder, boolean patient) {
    CellKey cell = holder.cell(value.rule());
    var probe =
        new ProbeHolder(
            value.base().id(), cell, value.rule(), holder.ticketFor(value.digest()), patient);
    return new FanOut(router, value.base()).token(cell.token(), probe);
  }

  /** Takes the holders that lack the value out of a claim, and says whether it changed. */
  boolean prune(UniqueValue value, CellVersion stored, boolean patient) {
    List<Claim.Holder> holders = Claim.of(stored).holders();
    List<Claim.Holder> kept =
        holders.stream()
            .filter(it -> probe(value, it, patient) != ProbeHolder.Standing.LACKS)
            .toList();
    return kept.size() < holders.size() && replace(value, stored, kept);
  }

  static <T, R> List<R> inWaves(List<T> items, Function<T, R> call) {
    return items.stream()
        .gather(Gatherers.windowFixed(CALLS_AT_ONCE))
        .flatMap(wave -> Parallel.map(wave, call).stream())
        .toList();
  }

  /** It throws for any failure but a condition's or an absent cell's. */
  private List<Outcome> send(List<CellOp> ops) {
    List<Outcome> outcomes = new ArrayList<>(ops.size());
    for (List<CellOp> some : ops.stream().gather(Gatherers.windowFixed(CELLS_AT_ONCE)).toList()) {
      outcomes.addAll(send(datastore(), some));
    }
    for (Outcome outcome : outcomes) {
      if (outcome instanceof Outcome.Failed(var problem)
          && problem.code() != ErrorCode.PRECONDITION_FAILED
          && problem.code() != ErrorCode.CELL_NOT_FOUND) {
        throw problem.exception();
      }
    }
    return outcomes;
  }

  List<Outcome> send(DatastoreDescriptor datastore, List<CellOp> ops) {
    return new Dispatch(router).run(datastore, ops, false, ReadConsistency.STRONG);
  }

  private static Condition unchanged(CellVersion stored) {
    return new Condition(Condition.Kind.AT, List.of(stored.position()));
  }
}
