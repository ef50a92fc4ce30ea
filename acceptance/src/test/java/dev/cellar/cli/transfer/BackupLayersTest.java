package dev.cellar.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.backup.BackupCall;
import dev.cellar.backup.BackupWriter;
import dev.cellar.backup.ClusterLink;
import dev.cellar.backup.FolderStore;
import dev.cellar.backup.Restore;
import dev.cellar.client.ConflictException;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import dev.cellar.client.WriteOptions;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** Backups beside purging, and of what the layers above the cells keep. */
class BackupLayersTest extends BackupFixture {
  @Test
  void onlyTheFirstRoundOfABackupIsAnEvent() {
    String events = "/v1/events?kind=backup";
    int before = source.http().list(events, "events").size();
    BackupWriter writer = new BackupWriter(new FolderStore(folder()), null);
    writer.add(new ClientLink(client), QUIET);
    writer.add(new ClientLink(client), QUIET);
    assertThat(source.http().list(events, "events")).hasSize(before + 1);
  }

  @Test
  void untilReachesBackPastPurging() {
    Datastore latest = create("latest", "{\"partitions\":1,\"keepVersions\":1}");
    put(latest, rows(3), "1");
    backUp();
    String before = put(latest, List.of("other"), "1");
    put(latest, rows(3), "2");
    put(latest, rows(3), "3");
    Cluster.eventually().until(() -> history(source, "latest", rows(3)).size() == 3);
    backUp();

    assertThat(restore(target, "--until", before).ok().err()).contains("was purged");

    assertThat(export(target, "latest")).hasSize(4).allMatch(it -> it.endsWith("\"body\":1}"));
  }

  @Test
  void purgingWaitsForARunningBackup() throws IOException {
    Datastore latest = create("latest", "{\"partitions\":1,\"keepVersions\":1}");
    Datastore witness = client.datastore("witness");
    put(latest, rows(3), "1");
    AtomicBoolean first = new AtomicBoolean(true);
    Consumer<BackupCall<?>> overwrite =
        call -> {
          if (call instanceof BackupCall.ReadPart && first.getAndSet(false)) {
            put(latest, rows(3), "2");
            // Once the purger has been round on every shard, it would have trimmed these too.
            source.create("witness", "{\"partitions\":2,\"keepVersions\":1}");
            for (int round = 0; round < 2; round++) {
              put(witness, rows(10), "1");
              put(witness, rows(10), "2");
              Cluster.eventually().until(() -> history(source, "witness", rows(10)).size() == 10);
            }
          }
        };

    backUp(tapped(client, overwrite), folder());
    restore(target).ok();

    assertThat(export(target, "latest")).hasSize(3).allMatch(it -> it.endsWith("\"body\":1}"));
    Cluster.eventually().until(() -> history(source, "latest", rows(3)).size() == 3);
  }

  @Test
  void aVersionNumberThatWasUsedAgainAfterPurgingRestoresAsItsLastUse() {
    Datastore sessions = create("sessions", "{\"partitions\":1}");
    sessions.put("row0", "c", Json.parse("1"), WriteOptions.NONE.ttl(Duration.ofSeconds(2)));
    backUp();
    Cluster.eventually()
        .ignoreException(ConflictException.class)
        .until(
            () -> sessions.put("row0", "c", Json.parse("2"), WriteOptions.NONE.version(1)) != null);
    backUp();

    restore(target).ok();

    assertThat(history(target, "sessions", rows(1)))
        .hasSize(1)
        .isEqualTo(history(source, "sessions", rows(1)));
  }

  @Test
  void indexesAreRebuiltUnderTheNewName() {
    put(create("trips", "{\"partitions\":2}"), rows(20), "{\"city\":\"Pune\"}");
    source
        .http()
        .put("/v1/datastores/trips/indexes/by_city", "{\"column\":\"c\",\"fields\":[\"city\"]}")
        .ok();
    backUp();

    restore(target, "--datastore", "trips", "--as", "copy").ok();

    String query = "/v1/datastores/copy/indexes/by_city/query";
    Http.Reply found =
        Cluster.eventually()
            .until(
                () -> target.http().post(query, "{\"where\":{\"city\":\"Pune\"}}"),
                it -> it.status() != 409);
    assertThat(found.ok().json().path("cells")).hasSize(20);
  }

  @Test
  void aGroupComesBackPausedAtItsPlaceWithItsDeadLetters() {
    Datastore trips = create("trips", "{\"partitions\":1}");
    String group = "/v1/datastores/trips/groups/billing";
    source.http().put(group, "{\"from\":\"start\",\"maxAttempts\":1}").ok();
    String early = put(trips, List.of("done"), "1");
    put(trips, List.of("dead", "leased", "waiting"), "1");
    source
        .http()
        .post(group + "/ack", "{\"receipt\":%s}".formatted(poll(source, group, 1).path("receipt")))
        .ok();
    JsonNode failing = poll(source, group, 1);
    source
        .http()
        .post(
            group + "/nack",
            "{\"receipt\":%s,\"failed\":%s}"
                .formatted(failing.path("receipt"), failing.at("/changes/0/id")))
        .ok();
    assertThat(poll(source, group, 1).findValuesAsText("row")).containsExactly("leased");
    backUp();

    assertThat(restore(target).ok().err()).contains("Groups and queues come back paused");
    restore(target, "--until", early, "--datastore", "trips", "--as", "early").ok();

    assertThat(target.http().get(group).ok().json().path("paused").asBoolean()).isTrue();
    assertThat(target.http().post(group + "/poll", "{}").ok().json().path("changes")).isEmpty();
    assertThat(target.http().get(group + "/dead").ok().json().findValuesAsText("row"))
        .containsExactly("dead");
    target.http().patch(group, "{\"paused\":false}").ok();
    assertThat(poll(target, group, 10).findValuesAsText("row"))
        .containsExactly("leased", "waiting");
    String earlyGroup = group.replace("trips", "early");
    target.http().patch(earlyGroup, "{\"paused\":false}").ok();
    target.http().put(Http.cell("early", "new", "c"), "1").ok();
    assertThat(target.http().get(earlyGroup + "/dead").ok().json().path("changes")).isEmpty();
    assertThat(poll(target, earlyGroup, 10).findValuesAsText("row")).containsExactly("new");
  }

  @Test
  void aQueueComesBackWithTheMessagesThatWereNotAcknowledged() {
    String jobs = "/v1/queues/jobs";
    source.http().put(jobs, "{\"partitions\":1}").ok();
    List.of("1", "2").forEach(message -> source.http().post(jobs + "/messages", message).ok());
    backUp();
    source
        .http()
        .post(jobs + "/ack", "{\"receipt\":%s}".formatted(poll(source, jobs, 1).path("receipt")))
        .ok();
    source.http().post(jobs + "/messages", "3").ok();
    backUp();
    source.http().delete(jobs).ok();

    restore(target, "--datastore", "queue:jobs", "--as", "again").ok();

    String again = "/v1/queues/again";
    assertThat(target.http().get(again).ok().json().path("paused").asBoolean()).isTrue();
    target.http().post(again + "/messages", "4").ok();
    target.http().patch(again, "{\"paused\":false}").ok();
    assertThat(poll(target, again, 10).findValuesAsText("body")).containsExactly("2", "3", "4");
    target.http().delete(again).ok();
  }

  @Test
  void aQueueComesBackWithItsRestingAndDelayedMessagesAndWithoutAnErasedKey() {
    String mail = "/v1/queues/mail";
    Http from = source.http();
    from.put(mail, "{\"partitions\":1}").ok();
    List.of("a", "erased", "a", "b")
        .forEach(key -> from.post(mail + "/messages?key=" + key, '"' + key + '"').ok());
    from.post(mail + "/messages?key=c&delay=1h", "0").ok();
    String receipt = poll(source, mail, 1).path("receipt").toString();
    from.post(mail + "/nack", "{\"receipt\":%s,\"delay\":\"1h\"}".formatted(receipt)).ok();
    poll(source, mail, 10);
    from.post(mail + "/messages?key=b&delay=1s", "\"due\"").ok();
    String before = backUp().path("time").asText();
    from.post(mail + "/keys/erased/erase", "").ok();
    backUp();
    from.delete(mail).ok();

    restore(target, "--datastore", "queue:mail", "--until", before).ok();

    Cluster.eventually()
        .untilAsserted(() ->
            assertThat(target.http().get(mail).ok().text())
                .contains("\"depth\":4,", "\"leased\":0,", "\"resting\":1,", "\"delayed\":1}"));
    target.http().patch(mail, "{\"paused\":false}").ok();
    assertThat(poll(target, mail, 10).findValuesAsText("body")).containsExactly("b", "due");
    target.http().delete(mail).ok();
  }

  @Test
  void aDatastoreNamedQueueAndAQueueNamedLookupStayApart() {
    String lookup = "/v1/queues/lookup";
    source.http().put(lookup, "{\"partitions\":1}").ok();
    source.http().post(lookup + "/messages", "1").ok();
    Datastore queue = create("queue", "{\"partitioning\":\"lookup\",\"partitions\":1}");
    source
        .http()
        .put("/v1/datastores/queue/indexes/by_city", "{\"column\":\"c\",\"fields\":[\"city\"]}")
        .ok();
    put(queue, rows(2), "1");
    assertThat(source.http().list("/v1/queues", "queues")).hasSize(1);
    String before = backUp().path("time").asText();
    source.http().post(lookup + "/messages", "2").ok();
    backUp();
    source.http().delete(lookup).ok();

    restore(target, "--until", before).ok();

    target.http().patch(lookup, "{\"paused\":false}").ok();
    assertThat(poll(target, lookup, 10).findValuesAsText("body")).containsExactly("1");
    assertThat(export(target, "queue")).hasSize(2);
    target.http().delete(lookup).ok();
  }

  @Test
  void aLeaderlessDatastoreComesBackWithItsStampsOnFewerNodes() {
    Datastore carts = create("carts", "{\"mode\":\"leaderless\",\"n\":2,\"partitions\":8}");
    put(carts, rows(10), "1");
    backUp();
    String before = put(carts, rows(10), "2");
    List<JsonNode> good = history(source, "carts", rows(10));
    Cluster.eventually().until(() -> Instant.now().isAfter(Instant.parse(before).plusMillis(5)));
    rows(10).forEach(row -> carts.delete(row, "c"));
    backUp();

    assertThat(restore(target).ok().err()).contains("it gets n=1, r=1, w=1");
    CommandResult between =
        restore(source, "--until", before, "--datastore", "carts", "--as", "earlier", "--json");

    // Both runs are read, and both hold the first ten versions.
    assertThat(between.ok().err()).contains("earlier: 20 versions");
    assertThat(Http.parse(between.out()).path("versions").asLong()).isEqualTo(20);

    assertThat(history(target, "carts", rows(10)))
        .hasSize(30)
        .isEqualTo(history(source, "carts", rows(10)));
    assertThat(history(source, "earlier", rows(10))).isEqualTo(good);
    assertThat(export(source, "earlier")).hasSize(10);
  }

  @Test
  void everythingIsCopiedAgainOnceAShardHasBeenRebuilt() throws IOException {
    put(create("trips", "{\"partitions\":2}"), rows(10), "1");
    backUp();

    ClusterLink rebuilt =
        reporting(it ->
            new BackupCall.Inventory(
                it.session(), it.cluster(), it.time(), it.activeNodes(), 1, it.datastores()));

    assertThat(backUp(rebuilt, folder()).versions()).isEqualTo(10);
    assertThat(backUp(rebuilt, folder()).versions()).isZero();
  }

  @Test
  void aBackupFromTheClustersFutureIsRefused() {
    put(create("trips", "{\"partitions\":1}"), rows(1), "1");
    backUp();

    ClusterLink behind =
        reporting(it ->
            new BackupCall.Inventory(
                it.session(),
                it.cluster(),
                it.time() - 3_600_000_000L,
                it.activeNodes(),
                it.recovered(),
                it.datastores()));

    assertThatThrownBy(() ->
            new Restore(new FolderStore(folder()), new Restore.Wish(null, "trips", "copy"), QUIET)
                .run(behind))
        .hasMessageContaining("set the clocks right");
  }

  /** A link to the source, which seems to have another inventory. */
  private static ClusterLink reporting(UnaryOperator<BackupCall.Inventory> change) {
    return new ClusterLink() {
      @Override
      @SuppressWarnings("unchecked") // An inventory is replaced by an inventory.
      public <R> R send(BackupCall<R> call) {
        R reply = new ClientLink(client).send(call);
        return reply instanceof BackupCall.Inventory real ? (R) change.apply(real) : reply;
      }
    };
  }

  private static JsonNode poll(Cluster cluster, String group, int max) {
    return cluster
        .http()
        .post(group + "/poll", "{\"max\":%d,\"wait\":\"20s\"}".formatted(max))
        .ok()
        .json();
  }
}
