package dev.cellar.consumer;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Lifetime;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What a change says that it did and replaced, and which changes a group's filter passes. */
class ChangeContentsTest extends RetainingCluster {
  private static final String WITH_PREVIOUS = "{\"from\":\"start\",\"previous\":true}";

  @BeforeAll
  static void start() {
    start(null);
  }

  @Test
  void aWriteAfterADeleteOrAnExpiryIsAnInsert() {
    create(1);
    put("a:1", "a:2");
    http.delete(cell("a")).ok();
    move("a");
    http.put(cell("a") + "?ttl=1h", "\"a:3\"").ok();
    Poller group = Poller.group(http, name, WITH_PREVIOUS);
    passSeconds(7200);
    put("a:4");

    List<String> all =
        List.of("insert a:1", "update a:2 was a:1", "delete  was a:2", "insert a:3", "insert a:4");
    assertThat(told(feed("from=start&previous=true").get("changes"))).isEqualTo(all);
    assertThat(told(group.next().changes())).isEqualTo(all);
    assertThat(told(feed("from=start").get("changes")))
        .containsExactly("insert a:1", "update a:2", "delete ", "insert a:3", "insert a:4");
  }

  @Test
  void aGroupKeepsAnExpiredPredecessorUntilItHasHadTheChange() {
    create(1);
    Poller group = Poller.group(http, name, WITH_PREVIOUS);
    http.put(cell("a") + "?ttl=1h", "\"a:1\"").ok();
    http.put(cell("b") + "?ttl=1s", "\"b:1\"").ok();
    group.drain();
    passSeconds(2);
    put("c");
    group.drain();
    put("a:2");
    passSeconds(7200);
    eventually().until(() -> stored(name).size() < 4);
    // Purging has been round once another datastore has lost a version.
    cluster.create(name + "x", "{}");
    http.put(Http.cell(name + "x", "r", "c") + "?ttl=1s", "1").ok();
    passSeconds(2);
    eventually().until(() -> stored(name + "x").isEmpty());

    Poller.Leased batch = group.next();
    assertThat(told(batch.changes())).containsExactly("update a:2 was a:1");
    group.ack(batch).ok();
    eventually().until(() -> stored(name).size() == 2);
    assertThat(told(feed("from=start&previous=true").get("changes")))
        .containsExactly("insert c", "update a:2 was gone");
  }

  @Test
  void aDeadLetterAndItsReplayKeepWhatTrimmingWouldTake() {
    cluster.create(name, "{\"partitions\":1,\"keepVersions\":1}");
    Poller group =
        Poller.group(http, name, "{\"from\":\"start\",\"previous\":true,\"maxAttempts\":1}");
    put("a:1", "a:2", "a:3", "a:4");
    group.fail(group.next(), 2);
    group.drain();
    eventually().until(() -> stored(name).size() == 3);

    assertThat(told(group.dead())).containsExactly("update a:3 was a:2");
    assertThat(told(http.list(group.path() + "/dead?bodies=false", "changes")))
        .containsExactly("update ");
    http.post(group.path() + "/dead/replay", "").ok();
    assertThat(told(group.next().changes()))
        .containsExactly("update a:3 was a:2", "update a:4 was a:3");
  }

  @Test
  void anErasedBodyIsNoPreviousBodyEvenWhileItIsStillStored() {
    create(1);
    put("a:secret");
    Poller group = Poller.group(http, name, "{\"from\":\"now\",\"previous\":true}");
    CellVersion secret = stored(name).getFirst();
    long id = datastore(name).id();
    var erasing = new Lifetime(Long.MAX_VALUE / 2, Lifetime.Source.ERASURE);
    replicaOf(shardOf("a")).submit(it -> it.append(id, secret.key(), 2, null, erasing));
    Poller.Leased halfway = group.next();
    assertThat(told(halfway.changes())).containsExactly("delete  was gone");
    group.settle("release", halfway, "").ok();

    http.post("/v1/datastores/" + name + "/rows/a/erase", "").ok();
    put("a:new");
    assertThat(told(group.next().changes())).containsExactly("delete  was gone", "insert a:new");
    assertThat(feed("from=start&previous=true").toString()).doesNotContain("secret");
  }

  @Test
  void previousBodiesCountTowardsAPage() {
    create(1);
    String padding = "x".repeat(1_500_000);
    List<String> rows = numbered("r%d", 5);
    rows.forEach(row -> put(row + ":" + padding));
    String cursor = feed("from=now").get("cursor").asText();
    Poller group = Poller.group(http, name, "{\"from\":\"now\",\"previous\":true}");
    putAll("BASE", rows);

    assertThat(group.next().changes()).hasSize(2);
    List<Integer> sizes = new ArrayList<>();
    for (boolean caughtUp = false; !caughtUp; ) {
      JsonNode page = feed("previous=true&cursor=" + cursor);
      assertThat(page.get("changes"))
          .allMatch(
              it -> it.get("previous").asText().equals(it.get("row").asText() + ":" + padding));
      sizes.add(page.get("changes").size());
      cursor = page.get("cursor").asText();
      caughtUp = page.get("caughtUp").asBoolean();
    }
    assertThat(sizes).containsExactly(2, 2, 1);
  }

  @Test
  void aFilterPassesItsMatchesAndEveryDeleteAndHoldsNothingElseBack() {
    cluster.create(name, "{\"partitions\":1,\"keepVersions\":1}");
    Poller group = Poller.group(http, name, "{\"from\":\"start\",\"where\":{\"n\":{\"gt\":5}}}");
    String large = ",\"pad\":\"" + "x".repeat(20_000) + "\"}";
    http.put(cell("small-no"), "{\"n\":1}").ok();
    http.put(cell("large-no"), "{\"n\":1" + large).ok();
    putAll("BASE", numbered("noise:%d", 5000));
    http.put(cell("large"), "{\"n\":6" + large).ok();
    http.put(cell("small"), "{\"n\":6}").ok();
    http.delete(cell("small-no")).ok();
    http.post("/v1/datastores/" + name + "/rows/small/erase", "").ok();
    put("noise:last");

    List<String> got = new ArrayList<>();
    while (got.size() < 3) {
      Poller.Leased batch = group.next(",\"max\":1");
      JsonNode change = batch.changes().getFirst();
      got.add(change.get("op").asText() + " " + change.get("row").asText());
      group.ack(batch).ok();
    }
    assertThat(got).containsExactly("insert large", "delete small-no", "delete small");
    assertThat(group.drain()).isEmpty();
    assertThat(group.describe().toString()).contains("\"lag\":0", "\"where\":{\"n\":{\"gt\":5}}");
    eventually().until(() -> history("noise").size() == 1);
  }

  @Test
  void aFilterIsCheckedAndIsPartOfWhatAGroupIs() {
    create(1);
    Poller group = Poller.group(http, name, "{\"from\":\"now\",\"where\":{\"a\":1,\"b\":2}}");
    http.put(group.path(), "{\"from\":\"now\",\"where\":{\"b\":2,\"a\":1}}").expect(200);
    http.put(group.path(), "{\"from\":\"now\",\"where\":{\"a\":1}}").problem(409, "group-exists");
    for (String bad : List.of("[]", "{\"a\":{\"is\":1}}", "{\"a\":\"" + "x".repeat(9000) + "\"}")) {
      http.put(group.path() + "2", "{\"from\":\"now\",\"where\":" + bad + "}").expect(400);
    }
  }

  /** Such as "update a:2 was a:1". */
  private static List<String> told(Iterable<JsonNode> changes) {
    List<String> all = new ArrayList<>();
    for (JsonNode it : changes) {
      String was = it.has("previous") ? " was " + it.get("previous").asText() : "";
      String gone = it.path("previousUnavailable").asBoolean() ? " was gone" : "";
      all.add(it.get("op").asText() + " " + it.path("body").asText() + was + gone);
    }
    return all;
  }
}
