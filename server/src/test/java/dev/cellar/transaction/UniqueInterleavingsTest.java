package dev.cellar.transaction;

import static dev.cellar.simulation.Script.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.catalog.Partition;
import dev.cellar.catalog.UniqueConstraint;
import dev.cellar.index.IndexService;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Outcome;
import dev.cellar.model.Partitioning;
import dev.cellar.model.TokenRange;
import dev.cellar.model.UniqueRule;
import dev.cellar.routing.ShardRouter;
import dev.cellar.shard.intents.Vote;
import dev.cellar.shard.partitions.ConfigureDatastore;
import dev.cellar.simulation.Script;
import dev.cellar.unique.UniqueWrites;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Writes under a unique rule, where a router or a shard is behind the catalog. */
class UniqueInterleavingsTest extends Interleavings {
  private static final Bytes BODY = Bytes.utf8("{\"email\":\"x\"}");
  private static final UniqueRule RULE =
      new UniqueRule("u", key("a").column(), List.of("email"), Bytes.utf8("salt"));

  /** The row "a" has the value and no claim, as after the loss of the claims' shard. */
  @Test
  void aClaimThatARecoveredShardGrantsUnderTheOldRuleAdmitsNothing() {
    play(() -> {
      Script.plain(router, put("a", 0));
      enforce();
      AtomicInteger calls = new AtomicInteger();
      script.filter((type, handled) -> {
        if (type.equals("CellOps") && !handled && calls.incrementAndGet() == 2) {
          script.edit(it -> IndexService.rebuildAfterLoss(it, "s2"));
        }
        return true;
      });

      assertThat(write(put("b", 0)))
          .isInstanceOfSatisfying(
              Outcome.Failed.class,
              it -> assertThat(it.problem().code()).isEqualTo(ErrorCode.UNAVAILABLE));
      assertThat(get("b")).isNull();
    });
  }

  @Test
  void nothingIsWrittenBeforeTheShardsHaveHeardOfARestoredRule() {
    play(() -> {
      script.filter((type, _) -> !type.equals("ConfigureDatastore"));
      script.edit(it -> it.edit().put(ruled(UniqueConstraint.Phase.REBUILDING)).done());

      assertThatThrownBy(() -> write(put("a", 0))).hasMessageContaining("being built again");
      assertThat(codeOf(run(null, put("a", 0), put("n", 0)))).isEqualTo(ErrorCode.UNAVAILABLE);
      assertThat(get("a")).isNull();
    });
  }

  /** The old version may expire before the intent is applied, so that a build sees neither. */
  @Test
  void aTransactionThatRenewsAnExpiringValueClaimsIt() {
    play(() -> {
      Script.plain(router, put("a", 60 * SECOND));
      enforce();

      assertThat(new ByHand(router, "s2", put("a", 600 * SECOND)).prepare(0))
          .isInstanceOfSatisfying(
              Vote.No.class,
              it -> assertThat(it.problem().code()).isEqualTo(ErrorCode.CLAIMS_NEEDED));
    });
  }

  /** Puts the rule in force, with no claims, whose datastore is on s2. */
  private void enforce() {
    DatastoreDescriptor base = ruled(UniqueConstraint.Phase.ENFORCED);
    CatalogEditor edit = router.directory().catalog().edit();
    DatastoreDescriptor claims =
        new DatastoreDescriptor(
            edit.newId(),
            DatastoreNames.CLAIMS,
            0,
            DatastoreDescriptor.State.CREATING,
            1,
            DatastoreSettings.of(Partitioning.HASH, 1),
            Map.of(),
            List.of(new Partition(edit.newId(), TokenRange.ALL, "s2", null)));
    tell(claims, "s2");
    tell(base, "s1");
    tell(base, "s2");
    List.of(base, claims).forEach(it -> edit.put(it.withState(DatastoreDescriptor.State.READY)));
    script.edit(_ -> edit.done());
  }

  private void tell(DatastoreDescriptor datastore, String shard) {
    router
        .directory()
        .callLeader(shard, ConfigureDatastore.of(datastore, shard), ShardRouter.deadline());
  }

  private DatastoreDescriptor ruled(UniqueConstraint.Phase phase) {
    DatastoreDescriptor base = Script.datastore(router);
    return base.altered(
        base.settings(), new UniqueConstraint(RULE, phase, List.of(), null).addedTo(Map.of()));
  }

  private Outcome write(CellOp op) {
    return new UniqueWrites(router, Script.datastore(router), false, router.pauseGuard().admit())
        .run(List.of(op))
        .getFirst();
  }

  private static CellOp put(String row, long ttl) {
    return new CellOp(CellOp.Kind.PUT, key(row), BODY, Condition.NONE, 0, ttl, null);
  }
}
