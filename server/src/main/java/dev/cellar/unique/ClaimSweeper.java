package dev.cellar.unique;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.KeyRange;
import dev.cellar.model.Outcome;
import dev.cellar.routing.ShardReads;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.ShardReplica;
import dev.cellar.shard.cells.Scan;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import dev.cellar.util.Environment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Removes the claims of values that no cell has, and of indexes that are gone. That only frees
 * room, since a writer takes such a claim over. It runs on the leader of the first partition of
 * claims.
 */
public final class ClaimSweeper {
  private static final int PAGE = 200;
  private static final long PAGE_MILLIS = 1000;
  private static final long REST_MILLIS = 600_000;

  private record Stored(CellVersion cell, UniqueValue value, List<Claim.Holder> holders) {}

  private final ShardRouter router;
  private final Claims claims;
  private Deadline next = Deadline.inMillis(0);

  /** Null until it leads. It then starts anywhere, so that failovers starve no part. */
  private @Nullable KeyRange rest;

  public ClaimSweeper(ShardRouter router) {
    this.router = router;
    claims = new Claims(router);
  }

  public long step(ShardReplica replica) {
    DatastoreDescriptor known =
        router.directory().catalog().datastores().get(DatastoreNames.CLAIMS);
    if (known != null
        && known.usable()
        && next.passed()
        && known.partitionOf(Bytes.EMPTY).shard().equals(replica.id().name())) {
      Bytes anywhere = Bytes.ofLong(Environment.current().random().nextLong());
      KeyRange left = sweep(rest != null ? rest : KeyRange.ALL.startingAt(CellKey.first(anywhere)));
      next = Deadline.inMillis(left == null ? REST_MILLIS : 0);
      rest = left == null ? KeyRange.ALL : left;
    }
    return PAGE_MILLIS;
  }

  /** Sweeps the first page of a range, and gives what is left of it. */
  private @Nullable KeyRange sweep(KeyRange range) {
    Scan.Page page = new ShardReads(router).scan(claims.datastore(), range, PAGE);
    // It is read after the claims, so a rule that it lacks has ended.
    Catalog catalog = router.directory().refresh(ShardRouter.deadline());
    List<CellOp> removals = new ArrayList<>();
    Map<Long, List<Stored>> byBase = new HashMap<>();
    for (CellVersion cell : page.cells()) {
      Claim claim = Claim.of(cell);
      DatastoreDescriptor base =
          catalog.datastore(claim.datastore()).filter(DatastoreDescriptor::usable).orElse(null);
      UniqueConstraint constraint =
          base == null ? null : UniqueConstraint.named(base, claim.rule()).orElse(null);
      if (base == null || constraint == null || !wanted(constraint, claim)) {
        removals.add(Claims.removal(cell));
      } else {
        UniqueValue value = new UniqueValue(base, constraint.rule(), Claim.digestOf(cell));
        byBase
            .computeIfAbsent(base.id(), _ -> new ArrayList<>())
            .add(new Stored(cell, value, claim.holders()));
      }
    }
    claims.write(removals);
    byBase.values().forEach(this::pruneStale);
    return page.rest();
  }

  /** A failed build keeps the claims that list its duplicates. */
  private static boolean wanted(UniqueConstraint constraint, Claim claim) {
    return constraint.rule().salt().hex().equals(claim.salt())
        && (constraint.phase() != UniqueConstraint.Phase.FAILED || claim.holders().size() > 1);
  }

  /** Most claims are right, which a read shows without the sequencer. */
  private void pruneStale(List<Stored> some) {
    List<CellOp> gets =
        some.stream().map(it -> CellOp.get(it.holders.getFirst().cell(it.value.rule()))).toList();
    List<Outcome> found = claims.send(some.getFirst().value.base(), gets);
    for (int i = 0; i < some.size(); i++) {
      Stored claim = some.get(i);
      if (claim.holders.size() > 1
          || !(found.get(i) instanceof Outcome.Found(var cell))
          || !claim.value.rule().digestsOf(cell).contains(claim.value.digest())) {
        claims.prune(claim.value, claim.cell, true);
      }
    }
  }
}
