package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.node.Voting;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Three nodes whose logs, the shard's and the catalog's alike, are harmed while they are down. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DamagedLogTest {
  private static LocalCluster cluster;

  private String leader;
  private List<String> followers;

  @BeforeAll
  static void start() {
    cluster = LocalCluster.of(3);
    cluster.awaitHealthy(1);
    cluster.create("d", "{}");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @BeforeEach
  void settle() {
    awaitThreeVoters();
    leader = cluster.leader();
    followers = cluster.others(leader);
  }

  @Test
  void twoTornFollowersComeBack() throws IOException {
    put("torn");
    for (String follower : followers) {
      cluster.stop(follower);
      harm(cluster.options(follower).data(), DamagedLogTest::tear);
    }
    cluster.start(followers);

    awaitThreeVoters();
    put("after tearing");
    assertStored("torn");
  }

  @Test
  void aDamagedVoterDoesNotHelpElectOneThatLacksAWrite() throws IOException {
    String behind = followers.getFirst();
    String damaged = followers.getLast();
    cluster.stop(behind);
    put("on two");
    cluster.stop(damaged);
    cluster.stop(leader);
    harm(cluster.options(damaged).data(), DamagedLogTest::flipLast);
    cluster.start(followers);

    eventually().until(() -> warnings(damaged).size() == 2);
    assertThat(warnings(damaged)).containsExactly("shard-log-damaged", "catalog-log-damaged");
    assertThat(Voting.members(cluster.node(damaged))).isEmpty();

    cluster.start(leader);
    awaitThreeVoters();
    assertStored("on two");
    assertThat(warnings(damaged)).isEmpty();
  }

  @Test
  @Tag("slow")
  void aVoterThatLostItsVotesCatchesUpFirst() throws IOException {
    String node = followers.getFirst();
    cluster.stop(node);
    List<SegmentFile> open = openSegments(cluster.options(node).data());
    Files.write(open.getFirst().path().resolveSibling("raft-meta"), new byte[0]);
    Folders.delete(open.getLast().path().getParent());
    put("without it");
    cluster.stop(followers.getLast());
    cluster.start(node);
    eventually().until(() -> warnings(node).size() == 2);

    cluster.start(followers.getLast());
    awaitThreeVoters();
    assertStored("without it");
  }

  @Test
  @Order(Integer.MAX_VALUE) // It leaves the logs of an earlier generation behind.
  void recoverWorksWhenMostVotersAreDamaged() throws IOException {
    put("before recovery");
    for (String follower : followers) {
      cluster.stop(follower);
      harm(cluster.options(follower).data(), DamagedLogTest::flipLast);
    }
    cluster.start(followers);

    eventually().untilAsserted(() -> cluster.http(leader).post("/v1/shards/s1/recovery", "").ok());
    awaitThreeVoters();
    assertStored("before recovery");
    put("after recovery");
  }

  @Test
  @Tag("slow")
  void recoverWorksOnASingleNode() throws IOException {
    try (LocalCluster alone = LocalCluster.unreplicated(1)) {
      String node = alone.addresses().getFirst();
      alone.create("d", "{}");
      alone.http().put(Http.cell("d", "r", "c"), "1").ok();
      alone.stop(node);
      harm(alone.options(node).data(), DamagedLogTest::flipLast);
      alone.startWithoutWaiting(node);
      eventually().until(() -> Voting.warnings(alone.node(node)).size() == 2);

      eventually().untilAsserted(() -> alone.http().post("/v1/shards/s1/recovery", "").ok());
      alone.awaitHealthy(1);
      assertThat(alone.http().get(Http.cell("d", "r", "c")).ok().text()).isEqualTo("1");
    }
  }

  /** Half of an entry, and then the zeros that Ratis allocates ahead. */
  private static byte[] tear(byte[] segment, SegmentBytes.Frame last) {
    byte[] torn = Arrays.copyOf(segment, last.to() + 4096);
    System.arraycopy(segment, last.from(), torn, last.to(), (last.to() - last.from()) / 2);
    return torn;
  }

  private static byte[] flipLast(byte[] segment, SegmentBytes.Frame last) {
    segment[last.to() - 6] ^= 1;
    return segment;
  }

  private static void harm(Path data, BiFunction<byte[], SegmentBytes.Frame, byte[]> change)
      throws IOException {
    for (SegmentFile segment : openSegments(data)) {
      byte[] bytes = Files.readAllBytes(segment.path());
      Files.write(segment.path(), change.apply(bytes, segment.read().frames().getLast()));
    }
  }

  private static List<SegmentFile> openSegments(Path data) throws IOException {
    try (Stream<Path> files = Files.walk(data)) {
      List<SegmentFile> open =
          files.flatMap(file -> SegmentFile.of(file).stream()).filter(SegmentFile::isOpen).toList();
      assertThat(open).hasSizeGreaterThanOrEqualTo(2);
      return open;
    }
  }

  /** Each member has written an entry, so each has an open segment. */
  private static void awaitThreeVoters() {
    cluster.awaitHealthy(1);
    for (String node : cluster.addresses()) {
      eventually()
          .until(
              () -> Voting.members(cluster.node(node)).filter(RaftMember::advancing).count() == 2);
    }
  }

  private static List<String> warnings(String node) {
    return Voting.warnings(cluster.node(node));
  }

  private void put(String row) {
    eventually().untilAsserted(() -> cluster.http(leader).put(Http.cell("d", row, "c"), "1").ok());
  }

  private void assertStored(String row) {
    assertThat(cluster.http(leader).get(Http.cell("d", row, "c")).ok().text()).isEqualTo("1");
  }
}
