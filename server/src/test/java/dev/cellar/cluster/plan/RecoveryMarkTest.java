package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import org.junit.jupiter.api.Test;

/** Backups rely on the mark to know that writes which they hold may have been lost. */
class RecoveryMarkTest {
  @Test
  void theMarkOutlastsTheRebuiltShardAndChangesWithEachRecovery() {
    Catalog healthy = Fleet.described(1, "a / b", "").catalog();
    Catalog rebuilt = new RecoveryPlan("s2", "b", "").applyTo(healthy, Fleet.NOON);
    Catalog drained = rebuilt.edit().removeNode("b").removeShard("s2").done();
    Catalog again = new RecoveryPlan(Catalog.GROUP, "a", "").applyTo(drained, Fleet.NOON + 1);

    assertThat(healthy.recoveredAt()).isZero();
    assertThat(drained.recoveredAt()).isEqualTo(Fleet.NOON);
    assertThat(again.recoveredAt()).isEqualTo(Fleet.NOON + 1);
  }
}
