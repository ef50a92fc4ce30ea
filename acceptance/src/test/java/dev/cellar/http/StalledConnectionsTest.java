package dev.cellar.http;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.auth.Authenticator;
import dev.cellar.auth.ClusterCredentials;
import dev.cellar.catalog.Catalog;
import dev.cellar.error.WriteDoubt;
import dev.cellar.rpc.Peer;
import dev.cellar.rpc.Tls;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The HTTP port with small limits, and clients that stop halfway. */
class StalledConnectionsTest {
  private static final int LARGE = 24 << 20;
  private static final Duration SOON = Duration.ofMillis(700);
  private static final Duration NEVER = Duration.ofHours(1);
  private static final String HEAD = " HTTP/1.1\r\nHost: localhost\r\n";

  private final String address = Ports.address();
  private final Http http = new Http(address);
  private final List<Socket> sockets = new ArrayList<>();
  private final CompletableFuture<Response> polled = new CompletableFuture<>();
  private final CompletableFuture<Boolean> polling = new CompletableFuture<>();
  private HttpHost host;

  @AfterEach
  void stop() throws IOException {
    polled.complete(Response.NO_CONTENT);
    for (Socket socket : sockets) {
      socket.close();
    }
    host.close();
  }

  @Test
  void stallsAreClosedWhileALongPollGoesOn() throws IOException {
    serve(null, 100, SOON);
    Socket poll = send("GET /poll" + HEAD + "Connection: close\r\n\r\n");
    polling.join();
    List<Socket> stalled =
        List.of(
            send(""),
            send("GET /small" + HEAD),
            send("PUT /body" + HEAD + "Content-Length: 10\r\n\r\n12345"),
            send("PUT /absent" + HEAD + "Content-Length: 10\r\n\r\n12345"),
            send("GET /small" + HEAD + "\r\n"));
    for (Socket socket : stalled) {
      readUntilClosed(socket);
    }
    polled.complete(Response.NO_CONTENT);
    assertThat(readUntilClosed(poll)).startsWith("HTTP/1.1 204");
  }

  @Test
  void aTrickleCountsAsAStall() throws IOException {
    serve(null, 100, SOON);
    List<Socket> tricklers =
        List.of(
            send("GET /small" + HEAD + "Slow: "),
            send("PUT /body" + HEAD + "Content-Length: 100000\r\n\r\n"));
    eventually().until(() -> tricklers.stream().filter(it -> takes(it, "x")).count() == 0);
  }

  @Test
  void aSteadyBodyMayTakeLongerThanAStall() throws IOException {
    serve(null, 100, Duration.ofSeconds(2));
    Socket socket =
        send("PUT /body" + HEAD + "Connection: close\r\nContent-Length: 600000\r\n\r\n");
    for (int i = 0; i < 60; i++) {
      assertThat(takes(socket, "x".repeat(10_000))).isTrue();
      Deadline.inMillis(45).pause(45);
    }
    assertThat(readUntilClosed(socket)).startsWith("HTTP/1.1 204");
  }

  @Test
  void unreadAnswersAreBoundedAndSmallRequestsStillPass() throws IOException {
    serve(null, 100, NEVER);
    Socket unread = send("GET /large" + HEAD + "\r\n");
    assertThat(unread.getInputStream().read()).isEqualTo('H');
    http.get("/large").problem(429, "overloaded");
    Socket unreadToo = send("POST /large" + HEAD + "\r\n");
    assertThat(unreadToo.getInputStream().read()).isEqualTo('H');
    http.post("/large", "").problem(503, "outcome-unknown");
    http.post("/read", "").problem(429, "overloaded");
    http.put("/body", "1").ok();
    unreadToo.close();
    unread.close();
    eventually().untilAsserted(() -> assertThat(http.get("/large").ok().body()).hasSize(LARGE));
  }

  @Test
  void anUnreadAnswerIsDropped() throws IOException {
    serve(null, 100, SOON);
    Socket unread = send("GET /large" + HEAD + "\r\n");
    assertThat(unread.getInputStream().read()).isEqualTo('H');
    eventually().untilAsserted(() -> http.get("/large").ok());
    assertThat(readUntilClosed(unread).length()).isLessThan(LARGE);
  }

  @Test
  void requestsWhoseAnswersAreNeverReadDoNotPileUp() throws IOException {
    serve(null, 100, NEVER);
    Socket deaf = send("");
    String requests = ("GET /absent" + HEAD + "\r\n").repeat(5000);
    eventually().until(() -> !takes(deaf, requests));
  }

  @Test
  void tooManyConnectionsPushOutTheStalestAndNeverALongPoll() throws IOException {
    serve(null, 8, NEVER);
    Socket poll = send("GET /poll" + HEAD + "Connection: close\r\n\r\n");
    polling.join();
    overfill();
    http.get("/small").ok();
    polled.complete(Response.NO_CONTENT);
    assertThat(readUntilClosed(poll)).startsWith("HTTP/1.1 204");
  }

  @Test
  void connectionsThatNeverShakeHandsCountToo() throws IOException {
    ClusterCredentials credentials = ClusterCredentials.create(Folders.temporary("credentials"));
    serve(credentials.issue(List.of()), 8, NEVER);
    overfill();
    new Http(address, credentials.memberContext()).get("/small").ok();
  }

  private void overfill() throws IOException {
    Socket stalest = send("");
    for (int i = 0; i < 20; i++) {
      send("");
    }
    stalest.setSoTimeout(8000); // Sooner than TLS's own limit on a handshake.
    assertThat(readUntilClosed(stalest)).isEmpty();
  }

  private void serve(Tls tls, int connections, Duration patience) {
    Response large = Response.json(Bytes.wrap(new byte[LARGE]));
    host = new HttpHost(address, tls, new HttpLimits(connections, 32 << 20, patience, patience, 2));
    host.serve(
        new RouteTable(
            List.of(
                Route.of("GET /small", Route.Access.READ, _ -> Response.NO_CONTENT),
                Route.of("GET /large", Route.Access.READ, _ -> large),
                Route.of("POST /read", Route.Access.READ, _ -> large),
                Route.of(
                    "POST /large",
                    Route.Access.WRITE,
                    _ -> {
                      WriteDoubt.note();
                      return large;
                    }),
                Route.of("GET /poll", Route.Access.READ, _ -> poll()),
                Route.of("PUT /body", Route.Access.WRITE, _ -> Response.NO_CONTENT)
                    .withBodyUpTo(LARGE))),
        null,
        new Authenticator(() -> Catalog.founded("c", address, "", ""), () -> true, () -> 0),
        () -> Catalog.founded("c", address, "", ""));
  }

  private Response poll() {
    polling.complete(true);
    return polled.join();
  }

  private Socket send(String text) throws IOException {
    Socket socket = new Socket();
    sockets.add(socket);
    socket.setReceiveBufferSize(16 << 10);
    socket.setSoTimeout(60_000);
    socket.connect(new InetSocketAddress(Peer.host(address), Peer.port(address)));
    assertThat(takes(socket, text)).isTrue();
    return socket;
  }

  private static boolean takes(Socket socket, String text) {
    try {
      socket.getOutputStream().write(text.getBytes(ISO_8859_1));
      return true;
    } catch (IOException closed) {
      return false;
    }
  }

  /** Throws if the node keeps the connection open. */
  private static String readUntilClosed(Socket socket) throws IOException {
    try {
      return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
    } catch (SocketException reset) {
      return "";
    }
  }
}
