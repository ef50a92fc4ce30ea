package dev.cellar.client;

import static dev.cellar.client.MockNode.DROP;
import static dev.cellar.client.MockNode.FREEZE;
import static dev.cellar.client.MockNode.STALL;
import static dev.cellar.client.MockNode.WRITTEN;
import static dev.cellar.client.MockNode.problem;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.client.MockNode.Response;
import dev.cellar.client.internal.engine.RetryPolicy;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryTest {
  private static final Json BODY = Json.parse("1");

  @AutoClose private final MockNode node = new MockNode();
  @AutoClose private final MockNode other = new MockNode();
  @AutoClose private final CellarClient client = CellarClient.connect(node.address());
  private final Datastore trips = client.datastore("trips");

  /** A status and code, or a fault. The suffix ! asks for a wait that is past any deadline. */
  private static Response reply(String word) {
    String[] parts = word.replace("!", "").split(":", 2);
    Response reply =
        switch (parts[0]) {
          case "ok" -> WRITTEN;
          case "drop" -> DROP;
          case "freeze" -> FREEZE;
          case "stall" -> STALL;
          case "garbage" -> MockNode.ok("<html>");
          case "proxy412" -> new Response(412, "<html>", Map.of());
          case "proxy" -> new Response(502, "<html>", Map.of());
          default -> problem(Integer.parseInt(parts[0]), parts[1]);
        };
    return word.endsWith("!")
        ? new Response(reply.status(), reply.body(), Map.of("Retry-After", "3600"))
        : reply;
  }

  private void script(String words) {
    node.script(Arrays.stream(words.split(" +")).map(RetryTest::reply).toArray(Response[]::new));
  }

  @ParameterizedTest(name = "{0}: {1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          400:malformed-json                     | InvalidRequestException
          413:too-large                          | InvalidRequestException
          404:datastore-not-found                | NotFoundException
          409:version-conflict                   | ConflictException
          412:precondition-failed                | PreconditionFailedException
          403:foreign-origin                     | AccessDeniedException
          429:overloaded 429:overloaded!         | OverloadedException
          429:overloaded 503:unavailable!        | UnavailableException
          503:outcome-unknown!                   | OutcomeUnknownException
          503:outcome-unknown 429:overloaded!    | OutcomeUnknownException
          drop 503:unavailable 503:unavailable!  | OutcomeUnknownException
          proxy 503:unavailable!                 | OutcomeUnknownException
          drop 404:datastore-not-found           | OutcomeUnknownException
          drop 412:precondition-failed           | PreconditionFailedException
          drop proxy412                          | OutcomeUnknownException
          500:internal                           | OutcomeUnknownException
          garbage                                | OutcomeUnknownException
          """)
  void aFailedWriteSaysWhetherItMayHaveWritten(String replies, String exception) {
    script(replies);
    assertThatThrownBy(() -> trips.put("r", "c", BODY))
        .satisfies(e -> assertThat(e.getClass().getSimpleName()).isEqualTo(exception));
    assertThat(node.requests).hasSize(replies.split(" +").length);
  }

  @Test
  void everyAttemptCarriesTheSameIdAndEveryCallItsOwn() {
    script("drop 503:outcome-unknown 429:overloaded proxy ok");
    assertThat(trips.put("r", "c", BODY)).isEqualTo(new Written(1, 10, false));
    trips.put("r", "c", BODY);
    var ids = node.requests.stream().map(r -> r.headers().getFirst("Cellar-Request-Id")).toList();
    assertThat(ids).hasSize(6).doesNotContainNull();
    assertThat(ids.subList(0, 5)).containsOnly(ids.get(0));
    assertThat(ids.get(5)).isNotEqualTo(ids.get(0));
  }

  @Test
  void aWriteThatNamesItsVersionHasAnIdToo() {
    script("ok");
    trips.put("r", "c", BODY, WriteOptions.NONE.version(5));
    assertThat(node.requests.get(0).headers().getFirst("Cellar-Request-Id")).isNotNull();
  }

  @Test
  void aFailedReadIsNeverUnknown() {
    script("proxy 503:unavailable!");
    assertThatThrownBy(() -> trips.get("r", "c")).isInstanceOf(UnavailableException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {"freeze", "stall"})
  void aSilentNodeCostsOneAttempt(String fault) {
    script(fault);
    try (CellarClient both =
        CellarClient.builder(node.address(), other.address())
            .attemptTimeout(Duration.ofMillis(300))
            .build()) {
      assertThat(both.datastore("trips").put("r", "c", BODY).version()).isEqualTo(1);
    }
    assertThat(other.requests).isNotEmpty();
  }

  @Test
  void theDeadlineEndsAWriteAsUnknownAndAReadAsUnavailable() {
    script("freeze");
    try (CellarClient hasty =
        CellarClient.builder(node.address()).timeout(Duration.ofMillis(200)).build()) {
      assertThatThrownBy(() -> hasty.datastore("trips").put("r", "c", BODY))
          .isInstanceOf(OutcomeUnknownException.class)
          .hasMessageContaining("200 ms");
      assertThatThrownBy(() -> hasty.datastore("trips").get("r", "c"))
          .isInstanceOf(UnavailableException.class);
    }
  }

  /** With a connection at hand, the caller's own thread is the one that waits for the node. */
  @Test
  void aCallOnAnOpenConnectionKeepsItsDeadline() {
    try (CellarClient hasty =
        CellarClient.builder(node.address())
            .directRouting(false)
            .timeout(Duration.ofMillis(300))
            .attemptTimeout(RetryPolicy.MAX_TIMEOUT)
            .build()) {
      Datastore open = hasty.datastore("trips");
      await().ignoreExceptions().until(() -> open.put("r", "c", BODY).version() == 1);
      script("stall");
      assertThatThrownBy(() -> open.put("r", "c", BODY))
          .isInstanceOf(OutcomeUnknownException.class)
          .hasMessageContaining("within 300 ms");
    }
  }

  @ParameterizedTest
  @CsvSource({"put,interrupted", "batch,interrupted", "put,closed"})
  void aCallOnAnOpenConnectionCanBeEndedAndIsThenUnknown(String call, String ending) {
    CellarClient patient =
        CellarClient.builder(node.address())
            .directRouting(false)
            .attemptTimeout(RetryPolicy.MAX_TIMEOUT)
            .build();
    try (patient) {
      Datastore open = patient.datastore("trips");
      open.put("r", "c", BODY);
      Thread caller = Thread.currentThread();
      node.behaviour =
          request -> {
            Runnable end = ending.equals("closed") ? patient::close : caller::interrupt;
            end.run();
            return FREEZE;
          };
      assertThatThrownBy(
              () -> {
                if (call.equals("put")) {
                  open.put("r", "c", BODY);
                } else {
                  open.batch(List.of(Operation.put("r", "c", BODY)));
                }
              })
          .isInstanceOf(OutcomeUnknownException.class)
          .hasMessageContaining(ending);
      assertThat(Thread.interrupted()).isEqualTo(ending.equals("interrupted"));
      assertThat(node.requests).hasSize(2);
    }
  }

  @Test
  void anAddressThatNeverAnsweredFailsWithoutWaitingForTheDeadline() {
    node.close();
    try (CellarClient patient =
        CellarClient.builder(node.address()).timeout(RetryPolicy.MAX_TIMEOUT).build()) {
      assertThat(patient.datastore("trips").async().put("r", "c", BODY))
          .failsWithin(Duration.ofMinutes(1))
          .withThrowableThat()
          .havingCause()
          .isInstanceOf(UnavailableException.class)
          .withMessageContaining("cannot reach http://" + node.address());
    }
  }

  @Test
  void aRequestWithAnEffectEachTimeIsResentOnlyWhenItDidNothing() {
    script("503:unavailable drop ok");
    assertThatThrownBy(() -> client.call("POST", "/v1/x", BODY))
        .isInstanceOf(OutcomeUnknownException.class);
    assertThat(node.requests).hasSize(2);
  }

  @Test
  void aDropWhoseReplyWasLostSucceeds() {
    script("drop 404:datastore-not-found");
    client.dropDatastore("trips");
    assertThatThrownBy(() -> client.dropDatastore("trips")).isInstanceOf(NotFoundException.class);
  }

  @Test
  void closingEndsTheCallsUnderWayAndRefusesMore() {
    script("freeze");
    CompletableFuture<Written> put = trips.async().put("r", "c", BODY);
    await().until(() -> !node.requests.isEmpty());
    client.close();
    assertThatThrownBy(put::join).hasCauseInstanceOf(OutcomeUnknownException.class);
    assertThatThrownBy(() -> trips.put("r", "c", BODY))
        .isExactlyInstanceOf(CellarException.class)
        .hasMessage("the client is closed");
  }

  @Test
  void anInterruptedWriteIsUnknownAndKeepsTheFlag() {
    script("freeze");
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> trips.put("r", "c", BODY)).isInstanceOf(OutcomeUnknownException.class);
    assertThat(Thread.interrupted()).isTrue();
  }

  @Test
  void asyncCallsAreRefusedWhileTheQueueIsFull() {
    script("freeze");
    try (CellarClient small = CellarClient.builder(node.address()).maxQueuedBytes(1500).build()) {
      AsyncDatastore async = small.datastore("trips").async();
      CompletableFuture<Written> first = async.put("a", "c", BODY);
      assertThatThrownBy(async.put("b", "c", BODY)::join)
          .hasCauseInstanceOf(OverloadedException.class);
      await().until(() -> node.requests.size() == 1);
      first.cancel(false);
      script("ok");
      assertThat(async.put("b", "c", BODY).join().version()).isEqualTo(1);
    }
  }

  @Test
  void aSlowHandshakeIsTriedAgain() throws Exception {
    try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        CellarClient patient =
            CellarClient.builder("https://127.0.0.1:" + silent.getLocalPort())
                .attemptTimeout(Duration.ofMillis(400))
                .build()) {
      silent.setSoTimeout(60_000);
      var call = patient.datastore("d").async().put("r", "c", Json.parse("1"));
      try (Socket first = silent.accept();
          Socket second = silent.accept();
          Socket third = silent.accept();
          Socket fourth = silent.accept()) {
        assertThat(List.of(first, second, third, fourth)).allMatch(Socket::isConnected);
        assertThat(call).isNotDone();
      }
    }
  }
}
