package dev.cellar.node;

import static dev.cellar.testkit.Http.cell;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.backup.BackupCall;
import dev.cellar.http.Route;
import dev.cellar.http.Route.Access;
import dev.cellar.rpc.WireCodec;
import dev.cellar.testkit.CommandResult;
import dev.cellar.testkit.Http;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What each token may do. The checks walk the real route table. */
class RouteAccessTest extends SecuredTestBase {
  /** The only routes that take a body with a read token. All else that is no GET must write. */
  private static final Set<String> READS_BY_POST =
      Set.of("batch", "transactions", "query", "find", "aggregate", "changes");

  /**
   * The routes that work on data, and so leave no event. That of backups records restores itself.
   */
  private static final Pattern DATA_ROUTES =
      Pattern.compile(".*/(\\{column}|messages|poll|ack|nack|extend|release|backup)|/");

  @Test
  void eachRouteRefusesAMissingUnknownOrRevokedToken() {
    String revoked = token("revoked", "admin", null);
    user.get("/v1/cluster", bearer(revoked)).ok();
    user.delete("/v1/tokens/revoked", bearer(admin)).ok();
    assertThat(withAccess(Access.READ, Access.BACKUP, Access.WRITE, Access.ADMIN))
        .hasSizeGreaterThan(30)
        .allSatisfy(route -> {
          call(route, "mine").problem(401, "unauthorized");
          call(route, "mine", bearer("cellar_0000")).problem(401, "unauthorized");
          call(route, "mine", bearer(revoked)).problem(401, "unauthorized");
        });
  }

  @Test
  void eachRouteRefusesATooWeakToken() {
    assertThat(withAccess(Access.BACKUP, Access.WRITE, Access.ADMIN))
        .allSatisfy(route -> call(route, "mine", bearer(reader)).problem(403, "forbidden"));
    assertThat(withAccess(Access.BACKUP, Access.ADMIN))
        .allSatisfy(route -> call(route, "mine", bearer(writer)).problem(403, "forbidden"));
    assertThat(withAccess(Access.NODE))
        .isNotEmpty()
        .allSatisfy(route -> call(route, "mine", bearer(admin)).expect(401));
  }

  @Test
  void eachRouteTakesATokenOfItsOwnRole() {
    assertThat(withAccess(Access.OPEN)).allSatisfy(route -> passes(route));
    assertThat(withAccess(Access.READ)).allSatisfy(route -> passes(route, bearer(reader)));
    assertThat(withAccess(Access.WRITE)).allSatisfy(route -> passes(route, bearer(writer)));
    assertThat(withAccess(Access.ADMIN)).allSatisfy(route -> passes(route, bearer(admin)));
  }

  @Test
  void aBackupTokenBacksUpAndCannotWriteDropOrRestore(@TempDir Path home) throws IOException {
    String token = token("backup", "backup", null);
    String[] options = {
      "--url=" + user.address(),
      "--ca=" + OURS.certificateFile(),
      "--token-file=" + Files.writeString(home.resolve("token"), token)
    };
    String folder = home.resolve("backup").toString();
    Function<Stream<String>, CommandResult> cellar =
        words ->
            CommandResult.cellar(Stream.concat(words, Stream.of(options)).toArray(String[]::new));

    assertThat(cellar.apply(Stream.of("backup", folder)).ok().out()).contains("Backed up");

    assertThat(cellar.apply(Stream.of("restore", folder, "--datastore=mine", "--as=copy")).err())
        .contains("takes a token with the role admin, and yours has backup");
    assertThat(withAccess(Access.WRITE, Access.ADMIN))
        .allSatisfy(route -> call(route, "mine", bearer(token)).problem(403, "forbidden"));
    cluster
        .http()
        .post("/v1/tokens", "{\"name\":\"b\",\"role\":\"backup\",\"datastores\":[\"mine\"]}")
        .problem(400, "bad-request");
  }

  @Test
  void aBackupTokenCannotMoveClocksOnHoldPurgingForGoodOrLoad() {
    String token = token("stepper", "backup", null);
    BackupCall.Inventory begun =
        WireCodec.decode(
            Bytes.wrap(step(token, new BackupCall.BeginSession(true)).ok().body()),
            BackupCall.Inventory.class);
    long session = begun.session();
    long mine =
        begun.datastores().stream()
            .filter(it -> it.name().equals("mine"))
            .findAny()
            .orElseThrow()
            .id();
    step(token, new BackupCall.HoldParts(session, mine, Bytes.EMPTY)).ok();
    assertThat(step(token, new BackupCall.HoldParts(Long.MAX_VALUE, mine, Bytes.EMPTY)).text())
        .contains("let this command go");

    // A shard compares a cut with its own clock, which each cut moves on. So the node that takes
    // the
    // call must refuse it, and does so before it looks for the datastore.
    long later = begun.time() + 3_600_000_000L;
    assertThat(step(token, new BackupCall.ChooseCut(later)).text())
        .contains("set the clocks right");
    BackupCall<?> read = new BackupCall.ReadPart(session, Long.MAX_VALUE, Bytes.EMPTY, 0, later);
    assertThat(step(token, read).text()).contains("set the clocks right");
    step(admin, read).problem(404, "datastore-not-found");

    Stream.<BackupCall<?>>of(
            new BackupCall.LoadPart(session, mine, Bytes.EMPTY, List.of()),
            new BackupCall.LoadRing(session, mine, List.of()),
            new BackupCall.SealPart(
                session, mine, Bytes.EMPTY, 0, new BackupCall.Losses(0, 0, 0), 0, Map.of()),
            new BackupCall.StageDatastore(
                session, "copy", 0, begun.datastores().getFirst().settings(), List.of()),
            new BackupCall.PublishDatastores(session, Map.of()),
            new BackupCall.EndRestore(session))
        .forEach(call -> step(token, call).problem(403, "forbidden"));
    step(token, new BackupCall.EndSession(session)).ok();
  }

  private static Http.Reply step(String token, BackupCall<?> call) {
    return user.send("POST", "/v1/backup", WireCodec.encode(call).array(), bearer(token));
  }

  @Test
  void everyCommandLeavesAnEventWithItsActor() {
    String auditor = token("auditor", "admin", null);
    List<Route> commands =
        routes.stream()
            .filter(it -> !it.readOnly() && it.access() != Access.NODE)
            .filter(it -> !READS_BY_POST.contains(it.template().replaceFirst(".*/", "")))
            .filter(it -> !DATA_ROUTES.matcher(it.template()).matches())
            .toList();
    assertThat(commands).hasSizeGreaterThan(30);
    int expected = 0;
    for (Route route : commands) {
      byte[] body = route.method().equals("DELETE") ? new byte[0] : new byte[] {'?'};
      user.send(
          route.method(), route.template().replaceAll("\\{\\w+}", "absent"), body, bearer(auditor));
      assertThat(user.get("/v1/events?actor=auditor", bearer(reader)).ok().json().get("events"))
          .as(
              "%s %s needs a wording in AuditedRoutes, or a place in DATA_ROUTES",
              route.method(), route.template())
          .hasSize(++expected);
    }
    for (JsonNode event :
        user.get("/v1/events?actor=auditor", bearer(reader)).json().get("events")) {
      // A token whose request cannot be read has no name.
      String target = event.get("target").asText().replaceFirst("/$", "");
      user.get(
              "/v1/events?kind=" + event.get("kind").asText() + "&target=" + target, bearer(reader))
          .ok();
    }
    user.get("/v1/events?key=absent", bearer(reader)).problem(403, "forbidden");
  }

  @Test
  void noRouteIsDeclaredWeakerThanItsMethodAndPathSuggest() {
    assertThat(withAccess(Access.OPEN))
        .allSatisfy(route -> {
          assertThat(route.method()).isEqualTo("GET");
          assertThat(route.template()).doesNotStartWith("/v1").isNotEqualTo("/metrics");
        });
    assertThat(withAccess(Access.READ))
        .filteredOn(route -> !route.method().equals("GET"))
        .extracting(route -> route.template().replaceFirst(".*/", ""))
        .isSubsetOf(READS_BY_POST);
  }

  @Test
  void aLimitedTokenLearnsNothingOfOtherDatastores() {
    assertThat(withAccess(Access.READ, Access.BACKUP, Access.WRITE, Access.ADMIN))
        .allSatisfy(route -> {
          Http.Reply reply = call(route, "hidden", bearer(limited));
          assertThat(reply.text()).doesNotContain("hidden");
          if (!route.filters()) {
            assertThat(reply.problem(403, "forbidden"))
                .isEqualTo(call(route, "absent", bearer(limited)).problem(403, "forbidden"));
          }
        });
    JsonNode page = user.get("/v1/datastores?limit=1", bearer(limited)).ok().json();
    assertThat(page.findValuesAsText("name")).containsExactly("mine");
    assertThat(page.get("next").isNull()).isTrue();
    user.put(cell("mine", "own", "c"), "1", bearer(limited)).ok();
  }

  @Test
  void aQueueAndADatastoreOfOneNameAreGrantedApart() {
    cluster.http().put("/v1/queues/mine", "{}").ok();
    String body = "{\"name\":\"worker\",\"role\":\"write\",\"queues\":[\"mine\"]}";
    String worker = user.post("/v1/tokens", body, bearer(admin)).ok().json().get("token").asText();
    user.post("/v1/queues/mine/messages", "1", bearer(worker)).ok();
    user.post("/v1/queues/mine/messages", "1", bearer(limited)).problem(403, "forbidden");
    user.get("/v1/datastores/mine", bearer(worker)).problem(403, "forbidden");
    assertThat(user.get("/v1/queues", bearer(worker)).ok().json().get("queues")).hasSize(1);
    assertThat(user.get("/v1/queues", bearer(limited)).ok().json().get("queues")).isEmpty();
  }

  @Test
  void aTransactionNeedsATokenForAllThatItTouches() {
    String get = "{'op':'get','datastore':'mine','row':'r','column':'c'}";
    String put = "{'op':'put','datastore':'mine','row':'r','column':'t','body':1}";
    transact(reader, get).ok();
    transact(reader, get, put).problem(403, "forbidden");
    transact(limited, get, put).ok();
    assertThat(transact(limited, put, get.replace("mine", "hidden")).problem(403, "forbidden"))
        .isEqualTo(transact(limited, put, get.replace("mine", "absent")).problem(403, "forbidden"));
    transact(limited, "{'op':'send','queue':'mine','body':1}").problem(403, "forbidden");
  }

  private static Http.Reply transact(String token, String... ops) {
    String body = "{'operations':[" + String.join(",", ops) + "]}";
    return user.post("/v1/transactions", body.replace('\'', '"'), bearer(token));
  }

  @Test
  void aBatchNeedsAWriteTokenOnlyIfItWrites() {
    String path = "/v1/datastores/mine/batch";
    String get = "{\"op\":\"get\",\"row\":\"b\",\"column\":\"c\"}";
    String put = "{\"op\":\"put\",\"row\":\"b\",\"column\":\"c\",\"body\":1}";
    String both = "{\"operations\":[" + get + "," + put + "]}";
    user.post(path, "{\"operations\":[" + get + "]}", bearer(reader)).ok();
    user.post(path, both, bearer(reader)).problem(403, "forbidden");
    user.get(cell("mine", "b", "c"), bearer(reader)).problem(404, "cell-not-found");
    user.post(path, both, bearer(writer)).ok();
    user.get(cell("mine", "b", "c"), bearer(reader)).ok();
  }

  private static void passes(Route route, String... headers) {
    assertThat(call(route, "absent", headers).status()).as(route.template()).isNotIn(401, 403);
  }

  /** Sends a body that no route accepts, so that nothing is changed. */
  private static Http.Reply call(Route route, String name, String... headers) {
    byte[] body = route.method().equals("GET") ? new byte[0] : new byte[] {'?'};
    return user.send(route.method(), route.template().replaceAll("\\{\\w+}", name), body, headers);
  }

  private static List<Route> withAccess(Access... kinds) {
    return routes.stream().filter(it -> Stream.of(kinds).anyMatch(it.access()::equals)).toList();
  }
}
