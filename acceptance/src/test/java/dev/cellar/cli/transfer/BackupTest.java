package dev.cellar.cli.transfer;

import static dev.cellar.testkit.CommandResult.cellar;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.backup.BackupCall;
import dev.cellar.backup.BackupSummary;
import dev.cellar.backup.ClusterLink;
import dev.cellar.client.Datastore;
import dev.cellar.client.IndexOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Operation;
import dev.cellar.client.UniqueViolationException;
import dev.cellar.client.WriteOptions;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.util.Times;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BackupTest extends BackupFixture {
  @Test
  void aBackupUnderLoadOnTwoSqliteShardsRestoresOnOneMySqlNodeWithEqualHistory() {
    Datastore trips = create("trips", "{\"partitions\":4}");
    List<String> rows = rows(40);
    AtomicBoolean writing = new AtomicBoolean(true);
    AtomicLong acknowledged = new AtomicLong();
    CompletableFuture<Void> load =
        CompletableFuture.runAsync(
            () -> {
              for (int round = 0; writing.get(); round++) {
                put(trips, rows, "{\"round\": " + round + ", \"fare\": 7.50}");
                trips.delete(rows.get(round % 40), "c");
                acknowledged.set(
                    trips
                        .put(
                            "row0", "c", Json.parse("1"), WriteOptions.NONE.ttl(Duration.ofDays(1)))
                        .position());
                LockSupport.parkNanos(20_000_000); // Or a quick machine has far more to compare.
              }
            },
            Thread::startVirtualThread);
    Cluster.eventually().until(() -> acknowledged.get() > 0);
    backUp();
    source.http().post("/v1/datastores/trips/split?at=row7", "").ok();
    backUp();
    source.http().put("/v1/datastores/trips/pins/row3", "{\"shard\":\"s1\"}").ok();
    source.http().put("/v1/datastores/trips/pins/row3", "{\"shard\":\"s2\"}").ok();
    long before = acknowledged.get();
    long cut = Times.parse("time", backUp().path("time").asText());
    Cluster.eventually().until(() -> acknowledged.get() > cut);
    writing.set(false);
    load.join();

    assertThat(restore(target).ok().err()).contains("pin them again");

    assertThat(cut).isGreaterThanOrEqualTo(before);
    assertThat(history(target, "trips", rows))
        .anyMatch(it -> it.has("deleted"))
        .anyMatch(it -> it.has("expires"))
        .isEqualTo(
            history(source, "trips", rows).stream()
                .filter(it -> it.path("position").asLong() <= cut)
                .toList());
    JsonNode next = target.http().put(Http.cell("trips", "row1", "c"), "0").ok().json();
    assertThat(next.path("position").asLong()).isGreaterThan(cut);
    assertThat(next.path("version").asInt())
        .isEqualTo(history(target, "trips", List.of("row1")).size());
  }

  @Test
  void aUniqueIndexRefusesImportsAndNeverStopsEnforcingThroughARestore() throws Exception {
    Datastore users = create("users", "{\"partitions\":4}");
    users.batch(
        rows(20).stream()
            .map(row -> Operation.put(row, "BASE", Json.from(Map.of("email", row))))
            .toList());
    users.put("twin", "BASE", Json.parse("{\"email\":\"row3\"}"));
    String[] createIndex = {
      "index", "create", "users", "u", "email", "--unique", "--url", source.url()
    };
    assertRefused(cellar(createIndex), "row3, twin", "enforces nothing");
    users.delete("twin", "BASE");
    users.index("u").drop();
    cellar(createIndex).ok();
    assertThatThrownBy(() -> users.put("twin", "BASE", Json.parse("{\"email\":\"row3\"}")))
        .isInstanceOf(UniqueViolationException.class);
    Path file =
        Files.writeString(home.resolve("twin.jsonl"), "{\"id\":\"third\",\"email\":\"row3\"}\n");
    CommandResult imported =
        cellar("import", "users", file.toString(), "--key", "id", "--url", source.url());
    assertThat(imported.exitCode()).as(imported.err()).isEqualTo(1);
    assertThat(imported.err()).contains("is unique");
    users.index("u").createUnique(IndexOptions.on("BASE", "email").backfillRate(15));
    backUp();

    restore(source, "--datastore", "users", "--as", "copy").ok();

    Set<Integer> statuses = new HashSet<>();
    Cluster.eventually()
        .until(() -> {
          boolean ready = client.datastore("copy").index("u").describe().ready();
          statuses.add(
              source
                  .http()
                  .put(Http.cell("copy", "twin", "BASE"), "{\"email\":\"row3\"}")
                  .status());
          return ready;
        });
    assertThat(statuses).contains(409).isSubsetOf(409, 503);
    client.datastore("copy").put("new", "BASE", Json.parse("{\"email\":\"new\"}"));
    users.put("other", "BASE", Json.parse("{\"email\":\"new\"}"));
  }

  @Test
  void untilUndoesAMistakenMassDelete() {
    Datastore trips = create("trips", "{\"partitions\":4}");
    put(trips, rows(30), "1");
    backUp();
    String beforeTheMistake = put(trips, rows(50), "2");
    List<JsonNode> good = history(source, "trips", rows(50));
    trips.batch(rows(50).stream().map(row -> Operation.delete(row, "c")).toList());
    assertThat(backUp().path("versions").asInt()).isEqualTo(100);
    assertThat(backUp().path("versions").asInt()).isZero();

    assertRefused(restore(source, "--until", beforeTheMistake), "'trips' exists", "--as");
    restore(source, "--until", beforeTheMistake, "--datastore", "trips", "--as", "trips_old").ok();

    assertThat(history(source, "trips_old", rows(50))).isEqualTo(good);
    assertThat(export(source, "trips_old")).hasSize(50);
    assertThat(export(source, "trips")).isEmpty();
  }

  @Test
  void untilNeverCutsAnAtomicBatch() {
    Datastore accounts = create("accounts", "{\"partitions\":1,\"shardKeyDelimiter\":\"/\"}");
    long first =
        accounts
            .atomically(
                List.of(
                    Operation.put("a/from", "c", Json.parse("-1")),
                    Operation.put("a/to", "c", Json.parse("1"))))
            .getFirst()
            .written()
            .position();
    put(accounts, List.of("a/later"), "0");
    backUp();

    restore(target, "--until", Times.format(first)).ok();

    assertThat(export(target, "accounts")).hasSize(2);
  }

  @Test
  void everyRestoreTotalsTheSameUnderTransfersBetweenTwoShards() {
    String twoRanges = "{\"partitioning\":\"range\",\"partitions\":2}";
    List<String> accounts = List.of("A1", "z1", "A2", "z2", "A3", "z3");
    put(create("trips", twoRanges), accounts, "{\"n\":100}");
    assertThat(partitions().findValuesAsText("shard")).containsExactlyInAnyOrder("s1", "s2");
    List<String> commits = new CopyOnWriteArrayList<>();
    AtomicBoolean paying = new AtomicBoolean(true);
    List<CompletableFuture<Void>> payers = new ArrayList<>();
    for (int i = 0; i < accounts.size(); i += 2) {
      List<String> pair = accounts.subList(i, i + 2);
      Runnable pay =
          () -> {
            while (paying.get()) {
              commits.add(transfer("trips", pair.get(0), "trips", pair.get(1)));
              LockSupport.parkNanos(5_000_000);
            }
          };
      payers.add(CompletableFuture.runAsync(pay, Thread::startVirtualThread));
    }
    List<String> times = new ArrayList<>();
    for (int run = 0; run < 3; run++) {
      int before = commits.size();
      Cluster.eventually().until(() -> commits.size() > before + 3);
      times.add(commits.getLast()); // One half of it has a later position than that.
      times.add(backUp().path("time").asText());
    }
    paying.set(false);
    payers.forEach(CompletableFuture::join);

    for (String time : times) {
      restore(source, "--until", time, "--datastore", "trips", "--as", "then").ok();
      List<Integer> balances =
          accounts.stream().map(it -> balance(source, "then", it, "")).toList();
      assertThat(balances.stream().mapToInt(it -> it).sum()).isEqualTo(600);
      assertThat(balances)
          .isEqualTo(
              accounts.stream().map(it -> balance(source, "trips", it, "?asOf=" + time)).toList());
      client.dropDatastore("then");
    }
  }

  @Test
  void aDatastoreThatIsMadeBeforeTheCutBringsItsHalfOfATransfer() throws IOException {
    put(create("old", "{\"partitions\":1}"), List.of("a"), "{\"n\":100}");
    AtomicBoolean made = new AtomicBoolean();
    ClusterLink racing =
        tapped(
            client,
            call -> {
              if (call instanceof BackupCall.HoldParts && !made.getAndSet(true)) {
                put(create("new", "{\"partitions\":1}"), List.of("a"), "{\"n\":0}");
                transfer("old", "a", "new", "a");
              }
            });

    assertThat(backUp(racing, folder()).datastores()).containsExactly("old", "new");
    restore(target).ok();

    assertThat(balance(target, "old", "a", "")).isEqualTo(99);
    assertThat(balance(target, "new", "a", "")).isEqualTo(1);
  }

  @Test
  void aChangeThatComesAgainAfterARestoreIsNotPaidAgain() {
    put(create("trips", "{\"partitions\":1}"), rows(2), "1");
    put(create("payouts", "{\"partitions\":1}"), List.of("ada"), "{\"n\":0}");
    String group = "/v1/datastores/trips/groups/pay";
    source.http().put(group, "{\"from\":\"start\"}").ok();
    List<String> changes =
        source.http().post(group + "/poll", "").ok().json().findValuesAsText("id");
    pay(source, changes.getFirst());
    backUp();
    pay(source, changes.getLast());

    restore(target).ok();
    target.http().patch(group, "{\"paused\":false}").ok();

    assertThat(
            target
                .http()
                .post(group + "/poll", "{\"wait\":\"30s\"}")
                .ok()
                .json()
                .findValuesAsText("id"))
        .isEqualTo(changes);
    assertThat(changes).map(it -> pay(target, it).has("earlier")).containsExactly(true, false);
    assertThat(balance(target, "payouts", "ada", "")).isEqualTo(2);
  }

  @Test
  void aChangeThatWasPaidAfterTheRestoredTimeComesAgain() {
    put(create("trips", "{\"partitions\":1}"), rows(2), "1");
    String until = put(create("payouts", "{\"partitions\":1}"), List.of("ada"), "{\"n\":0}");
    String group = "/v1/datastores/trips/groups/pay";
    source.http().put(group, "{\"from\":\"start\"}").ok();
    JsonNode batch = source.http().post(group + "/poll", "").ok().json();
    List<String> changes = batch.findValuesAsText("id");
    changes.forEach(it -> pay(source, it));
    source.http().post(group + "/ack", "{\"receipt\":" + batch.get("receipt") + "}").ok();
    backUp();

    restore(target, "--until", until).ok();
    target.http().patch(group, "{\"paused\":false}").ok();

    assertThat(
            target
                .http()
                .post(group + "/poll", "{\"wait\":\"30s\"}")
                .ok()
                .json()
                .findValuesAsText("id"))
        .hasSize(2)
        .isEqualTo(changes);
    changes.forEach(it -> pay(target, it));
    assertThat(balance(target, "payouts", "ada", "")).isEqualTo(2);
  }

  @Test
  void settingsPlacementsAndTheLargestCellComeBack() {
    put(
        create("tenants", "{\"partitioning\":\"lookup\",\"partitions\":4,\"ttl\":\"7d\"}"),
        rows(20),
        "1");
    Datastore files = create("files", "{\"partitioning\":\"range\",\"keepVersions\":3}");
    byte[] noise = new byte[(Json.MAX_BYTES - 4) / 4 * 3];
    new Random(1).nextBytes(noise);
    String large = '"' + Base64.getEncoder().encodeToString(noise) + "==\"";
    put(files, List.of("large"), large);
    backUp();

    restore(target).ok();
    restore(target, "--datastore", "tenants", "--as", "copy").ok();

    assertThat(names(target)).containsExactly("copy", "files", "tenants");
    assertThat(target.http().get(Http.cell("files", "large", "c")).text().equals(large)).isTrue();
    assertThat(history(target, "copy", rows(20)))
        .hasSize(20)
        .isEqualTo(history(source, "tenants", rows(20)));
    for (String name : List.of("tenants", "files")) {
      assertThat(settings(target, name)).isEqualTo(settings(source, name));
    }
  }

  @Test
  void aDatastoreThatWasDroppedOrReplacedComesBackFromBefore() {
    put(create("gone", "{\"partitions\":2}"), rows(3), "1");
    put(create("replaced", "{\"partitions\":2}"), rows(4), "1");
    backUp();
    String before = put(create("clock", "{\"partitions\":1}"), rows(1), "1");
    client.dropDatastore("gone");
    client.dropDatastore("replaced");
    put(create("replaced", "{\"partitions\":3}"), rows(1), "2");
    backUp();

    assertRefused(restore(target, "--datastore", "gone"), "the last backup that has it is --until");
    restore(target, "--datastore", "replaced", "--as", "successor").ok();
    assertThat(restore(target, "--until", before).ok().err()).contains("gone was dropped after");

    assertThat(export(target, "gone")).hasSize(3);
    assertThat(export(target, "replaced")).hasSize(4);
    assertThat(export(target, "successor")).isEqualTo(export(source, "replaced"));
  }

  @Test
  void aSplitAMoveAndADropDuringABackupLoseNothing() throws IOException {
    Datastore trips = create("trips", "{\"partitions\":1}");
    put(trips, rows(3), '"' + "x".repeat(700_000) + '"');
    create("doomed", "{\"partitions\":1}");
    AtomicInteger reads = new AtomicInteger();
    String other = firstShard().equals("s1") ? "s2" : "s1";

    BackupSummary summary =
        backUp(
            tapped(
                client,
                call -> {
                  if (call instanceof BackupCall.ReadPart && reads.incrementAndGet() == 2) {
                    client.dropDatastore("doomed");
                    source
                        .http()
                        .put("/v1/datastores/trips/pins/row1", "{\"shard\":\"" + other + "\"}")
                        .ok();
                    Cluster.eventually()
                        .until(() ->
                            partitions()
                                .valueStream()
                                .anyMatch(it ->
                                    it.path("pinnedTo").isTextual()
                                        && it.path("shard").asText().equals(other)));
                  }
                }),
            folder());
    restore(target).ok();

    assertThat(summary.datastores()).containsExactly("trips");
    assertThat(history(target, "trips", rows(3)).equals(history(source, "trips", rows(3))))
        .isTrue();
  }

  @Test
  void aFileNeverEndsInsideAnAtomicBatch() throws IOException {
    Datastore trips = create("trips", "{\"partitions\":1}");
    put(trips, rows(2), '"' + "x".repeat(700_000) + '"');
    Json third = Json.from("x".repeat(200_000));
    AtomicInteger reads = new AtomicInteger();
    // The second page has room for the last old version and a third of this batch.
    ClusterLink writing =
        tapped(
            client,
            call -> {
              if (call instanceof BackupCall.ReadPart && reads.incrementAndGet() == 2) {
                trips.atomically(
                    Stream.of("a", "b", "c").map(it -> Operation.put("row1", it, third)).toList());
              }
            });

    assertThat(backUp(writing, folder()).versions()).isEqualTo(2);
    assertThat(backUp().path("versions").asInt()).isEqualTo(3);
  }

  private static JsonNode pay(Cluster cluster, String change) {
    String body =
        """
        {"once":{"datastore":"trips","group":"pay","change":"%s"},"operations":[
        {"op":"update","datastore":"payouts","row":"ada","column":"c","body":[{"op":"incr","path":"/n","value":1}]}]}
        """
            .formatted(change);
    return cluster.http().post("/v1/transactions", body).ok().json();
  }

  /** Moves 1, and gives the commit time. */
  private static String transfer(String fromDatastore, String from, String toDatastore, String to) {
    String incr =
        "{'op':'update','datastore':'%s','row':'%s','column':'c','body':[{'op':'incr','path':'/n','value':%d}]}";
    String body =
        "{'operations':[%s,%s]}"
            .formatted(incr.formatted(fromDatastore, from, -1), incr.formatted(toDatastore, to, 1));
    return source
        .http()
        .post("/v1/transactions", body.replace('\'', '"'))
        .ok()
        .json()
        .path("time")
        .asText();
  }

  private static int balance(Cluster cluster, String datastore, String row, String query) {
    return cluster.http().get(Http.cell(datastore, row, "c") + query).ok().json().path("n").asInt();
  }

  private static JsonNode settings(Cluster cluster, String name) {
    return ((ObjectNode) cluster.http().get("/v1/datastores/" + name).ok().json()).without("bytes");
  }

  private static JsonNode partitions() {
    return source.http().get("/v1/datastores/trips/map").ok().json().path("partitions");
  }

  private static String firstShard() {
    return partitions().path(0).path("shard").asText();
  }
}
