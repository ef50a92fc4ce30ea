package dev.cellar.cluster.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.Node;
import dev.cellar.leaderless.ring.RingChanges;
import dev.cellar.model.Quorum;
import java.util.List;
import org.junit.jupiter.api.Test;

class RingDrainTest {
  @Test
  void aNodeThatDiesWhileDrainingIsGivenUpOnlyByAnotherOrder() {
    ClusterView view = Fleet.described(3, "a b c", "d:dead").model.view();
    CatalogEditor edit = view.catalog().edit();
    RingChanges.admit(view.catalog(), edit, Quorum.majorityOf(3));
    Catalog draining =
        edit.put(view.catalog().node("d").withStanding(Node.Standing.DRAINING)).done();

    assertThat(releases(view.with(draining))).noneMatch(Step.Forget.class::isInstance);
    Catalog givenUp = OperatorEdits.drainNode(view.with(draining), "d");
    assertThat(releases(view.with(givenUp))).contains(new Step.Forget("d", "it is drained"));
  }

  private static List<Step> releases(ClusterView view) {
    PlanBuilder plan = new PlanBuilder(view);
    VoterRepair.release(plan);
    return plan.steps;
  }
}
