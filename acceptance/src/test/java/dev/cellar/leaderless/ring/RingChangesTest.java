package dev.cellar.leaderless.ring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Node;
import dev.cellar.leaderless.Net;
import dev.cellar.leaderless.replica.Format1Hiding;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.model.Quorum;
import dev.cellar.rpc.WireCodec;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class RingChangesTest {
  private Catalog catalog = Net.catalog(4, Quorum.majorityOf(3));

  @Test
  void aNodeJoinsOnceItIsUpAndTakesOverOnceItHasStreamed() {
    catalog = catalog.edit().put(Node.spare("n5", "n5:1", "", "")).done();
    assertThat(step("n1 n2 n3 n4", "", true)).isEqualTo("n1 n2 n3 n4");
    assertThat(step("n1 n2 n3 n4 n5", "", true)).isEqualTo("n1 n2 n3 n4 -> n1 n2 n3 n4 n5");
    long epoch = catalog.epoch();
    step("n1 n2 n3 n4 n5", "", false);
    assertThat(catalog.epoch()).isEqualTo(epoch);
    assertThat(step("n1 n2 n3 n4 n5", "", true)).isEqualTo("n1 n2 n3 n4 n5");
  }

  @Test
  void aNewcomerThatDiesIsDroppedAgain() {
    catalog = catalog.edit().put(Node.spare("n5", "n5:1", "", "")).done();
    step("n1 n2 n3 n4 n5", "", false);
    assertThat(step("n1 n2 n3 n4", "n5", false)).isEqualTo("n1 n2 n3 n4");
  }

  @Test
  void aDeadNodeLeavesAndASilentOneDoesNot() {
    assertThat(step("n1 n2 n3", "", true)).isEqualTo("n1 n2 n3 n4");
    assertThat(step("n1 n2 n3", "n4", false)).isEqualTo("n1 n2 n3 n4 -> n1 n2 n3");
    step("n1 n2 n3", "", false); // A new leader of the catalog has not yet timed its silence.
    assertThat(RingState.of(catalog).orElseThrow().gone()).containsExactly("n4");
  }

  @Test
  void theRingNeverHasFewerNodesThanADatastoreHasReplicas() {
    catalog = catalog.edit().put(catalog.node("n3").withStanding(Node.Standing.DRAINING)).done();
    assertThat(step("n1 n2 n3", "n4", false)).isEqualTo("n1 n2 n3 n4 -> n1 n2 n3");
  }

  @Test
  void aDeadNodeThatKeepsAPlaceHoldsUpTheChangeOnlyUntilItIsGivenUp() {
    assertThat(step("n1 n4", "n2 n3", false)).isEqualTo("n1 n2 n3 n4 -> n1 n2 n4");
    assertThat(newcomers()).contains("n2");
    catalog = catalog.edit().removeNode("n2").removeNode("n3").done();
    assertThat(step("n1 n4", "", false)).isEqualTo("n1 n2 n3 n4 -> n1 n2 n4");
    assertThat(newcomers()).containsExactlyInAnyOrder("n1", "n4");
  }

  @Test
  void aNodeThatIsWrittenOffCountsAgainOnceItIsHeard() {
    catalog = RingChanges.writeOff(catalog, "n4");
    step("n1 n2 n3", "n4", false);
    assertThat(RingState.of(catalog).orElseThrow().awaited()).doesNotContain("n4");
    step("n1 n2 n3 n4", "", false);
    assertThat(RingState.of(catalog).orElseThrow().awaited()).contains("n4");
  }

  @Test
  void aRingOfFormat1IsGivenTheTimeOfItsUpgradeOnce() {
    RingState ring = RingState.of(catalog).orElseThrow();
    RingState old = new RingState(ring.version(), ring.current(), null, Set.of(), Set.of(), null);
    catalog = catalog.edit().attach(RingState.ATTACHMENT, WireCodec.encode(old)).done();
    for (long now : List.of(70L, 90L)) {
      catalog = RingChanges.step(catalog, ring.ids(), Set.of(), _ -> true, now);
    }

    RingLayout layout =
        RingLayout.of(catalog.datastores().get(Net.NAME), RingState.of(catalog).orElseThrow());
    assertThat(layout.hiding()).isEqualTo(new Format1Hiding(70));
  }

  @Test
  void theRingGoesWithTheLastLeaderlessDatastore() {
    catalog =
        RingChanges.step(
            catalog.edit().removeDatastore(Net.NAME).done(), Set.of(), Set.of(), _ -> true, 0);
    assertThat(RingState.of(catalog)).isEmpty();
  }

  private String step(String up, String dead, boolean streamed) {
    catalog =
        RingChanges.step(catalog, Set.of(up.split(" ")), Set.of(dead.split(" ")), _ -> streamed, 0);
    RingState ring = RingState.of(catalog).orElseThrow();
    return ids(ring.current()) + (ring.next() == null ? "" : " -> " + ids(ring.next()));
  }

  /** Those of a datastore with enough partitions to give every node some. */
  private List<String> newcomers() {
    RingState ring = RingState.of(catalog).orElseThrow();
    DatastoreSettings settings =
        new DatastoreSettings(Partitioning.HASH, 64, null, 0, 0, 0, 0, Quorum.majorityOf(3));
    DatastoreDescriptor wide =
        new DatastoreDescriptor(
            1, "wide", 0, DatastoreDescriptor.State.READY, 1, settings, Map.of(), List.of());
    return RingLayout.of(wide, ring).newcomers().stream().map(RingMember::id).toList();
  }

  private static String ids(List<RingMember> members) {
    return members.stream().map(RingMember::id).collect(Collectors.joining(" "));
  }
}
