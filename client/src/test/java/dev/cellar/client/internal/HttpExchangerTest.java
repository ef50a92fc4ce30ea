package dev.cellar.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.Json;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.SSLSocketFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The test plays the node, byte by byte. */
class HttpExchangerTest {
  private static final Duration PATIENT = Duration.ofMinutes(1);
  private static final ApiRequest GET = ApiRequest.of("GET", "cluster");

  @AutoClose private final ServerSocket node;

  @AutoClose
  private final HttpExchanger transport =
      new HttpExchanger(() -> (SSLSocketFactory) SSLSocketFactory.getDefault(), PATIENT, Map.of());

  HttpExchangerTest() throws IOException {
    node = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
    node.setSoTimeout((int) PATIENT.toMillis());
  }

  @Test
  void aConnectionServesOneRequestAfterAnotherHoweverTheRepliesAreFramed() throws IOException {
    CompletableFuture<Reply> first = send(GET);
    try (Socket socket = node.accept()) {
      answer(socket, "HTTP/1.1 103 Early Hints\r\n\r\n" + ok("1"));
      assertThat(first.join().json().text()).isEqualTo("1");

      CompletableFuture<Reply> second = send(GET);
      answer(socket, "HTTP/1.1 204 No Content\r\n\r\n");
      assertThat(second.join().body()).isEmpty();

      CompletableFuture<Reply> third = send(GET);
      answer(
          socket,
          "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n2\r\n1\r\n3\r\n0\r\n\r\n");
      assertThat(third.join().json().text()).isEqualTo("23");
    }
  }

  @Test
  void aCompressedReplyIsUnpacked() throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (GZIPOutputStream gzip = new GZIPOutputStream(packed)) {
      gzip.write("[1]".getBytes(UTF_8));
    }
    CompletableFuture<Reply> reply = send(GET);
    try (Socket socket = node.accept()) {
      answer(
          socket,
          "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: "
              + packed.size()
              + "\r\n\r\n");
      packed.writeTo(socket.getOutputStream());
      assertThat(reply.join().json().text()).isEqualTo("[1]");
    }
  }

  /** The node never accepts the connection, so the body fills the buffers and the write blocks. */
  @Test
  void aRequestThatNobodyReadsEndsAtItsTimeout() {
    ApiRequest put = ApiRequest.of("PUT", "x").body(Json.from("x".repeat(6 << 20)));
    assertThat(
            problemOf(
                transport.send("http://127.0.0.1:" + node.getLocalPort(), put, Duration.ZERO)))
        .isEqualTo(AttemptFailure.NO_ANSWER);
  }

  @Test
  void aRequestToANodeThatHasHungUpIsKnownNotToHaveLeft() throws IOException {
    CompletableFuture<Reply> first = send(GET);
    try (Socket socket = node.accept()) {
      answer(socket, ok("1"));
      first.join();
    }
    node.close();
    assertThat(problemOf(send(GET))).isEqualTo(AttemptFailure.UNREACHABLE);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void bytesThatFollowAReplyAreNotTakenForTheNext(boolean later) throws IOException {
    CompletableFuture<Reply> first = send(GET);
    try (Socket socket = node.accept()) {
      answer(socket, later ? ok("1") : ok("1") + ok("0"));
      first.join();
      if (later) {
        socket.getOutputStream().write(ok("0").getBytes(UTF_8));
      }
      CompletableFuture<Reply> second = send(GET);
      try (Socket fresh = node.accept()) {
        answer(fresh, ok("2"));
        assertThat(second.join().json().text()).isEqualTo("2");
      }
    }
  }

  @Test
  void aReplyThatIsCutShortAnywhereIsNoAnswer() throws IOException {
    String whole = "HTTP/1.1 200 OK\r\nCellar-Version: 42\r\nContent-Length: 2\r\n\r\n12";
    for (int length = 0; length < whole.length(); length++) {
      CompletableFuture<Reply> reply = send(GET);
      try (Socket socket = node.accept()) {
        answer(socket, whole.substring(0, length));
      }
      assertThat(problemOf(reply)).as("after %d bytes", length).isEqualTo(AttemptFailure.NO_ANSWER);
    }
  }

  @Test
  void cancellingOrClosingHangsUp() throws IOException {
    for (boolean cancel : List.of(true, false)) {
      CompletableFuture<Reply> reply = send(GET);
      try (Socket socket = node.accept()) {
        answer(socket, "");
        if (cancel) {
          reply.cancel(false);
        } else {
          transport.close();
        }
        assertThat(socket.getInputStream().read()).isEqualTo(-1);
      }
    }
  }

  @Test
  void noTextCanChangeARequestsFraming() {
    for (ApiRequest request :
        List.of(
            ApiRequest.at("GET", "/v1/a HTTP/1.1\r\nX: y"),
            ApiRequest.at("GET /v1/a", "/v1/b"),
            GET.header("X", "y\r\nZ: z"),
            GET.header("content-length", "5"))) {
      assertThatThrownBy(() -> send(request).join())
          .hasMessageContaining("cannot form the request");
    }
  }

  private CompletableFuture<Reply> send(ApiRequest request) {
    return transport.send("http://127.0.0.1:" + node.getLocalPort(), request, PATIENT);
  }

  private static String problemOf(CompletableFuture<Reply> reply) {
    return reply.handle((whole, failure) -> AttemptFailure.behind(failure).code()).join();
  }

  private static String ok(String body) {
    return "HTTP/1.1 200 OK\r\nContent-Length: " + body.length() + "\r\n\r\n" + body;
  }

  /** Reads a request's head, and writes the text. */
  private static void answer(Socket socket, String text) throws IOException {
    socket.setSoTimeout((int) PATIENT.toMillis());
    socket.setTcpNoDelay(true);
    BufferedReader request =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
    assertThat(request.lines().takeWhile(line -> !line.isEmpty()).toList())
        .startsWith("GET /v1/cluster HTTP/1.1");
    socket.getOutputStream().write(text.getBytes(UTF_8));
  }
}
