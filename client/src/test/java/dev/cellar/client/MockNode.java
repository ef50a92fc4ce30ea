package dev.cellar.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** An HTTP server on loopback that answers as a test tells it to, and records what it got. */
public final class MockNode implements AutoCloseable {
  public static final Response WRITTEN = ok("{\"version\":1,\"position\":10}");

  /** Closes the connection without a reply. */
  public static final Response DROP = new Response(-1, "", Map.of());

  /** Never replies. */
  public static final Response FREEZE = new Response(-2, "", Map.of());

  /** Sends the headers and half a body, and no more. */
  public static final Response STALL = new Response(-3, "", Map.of());

  public record Response(int status, String body, Map<String, String> headers) {}

  public record Request(String method, String target, Headers headers, String body) {
    public boolean isBatch() {
      return target.endsWith("/batch");
    }

    public List<JsonNode> operations() {
      return Json.parse(body.getBytes(UTF_8)).tree().get("operations").valueStream().toList();
    }

    public List<String> rows() {
      return operations().stream().map(operation -> operation.get("row").asText()).toList();
    }
  }

  public interface Behaviour {
    Response answer(Request request) throws InterruptedException;
  }

  static {
    System.setProperty("sun.net.httpserver.nodelay", "true");
  }

  /** All but the requests for the map. */
  public final List<Request> requests = new CopyOnWriteArrayList<>();

  public final AtomicInteger mapRequests = new AtomicInteger();
  public volatile Response map = problem(404, "datastore-not-found");
  public volatile Behaviour behaviour = request -> WRITTEN;

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final HttpServer server;

  public MockNode() {
    try {
      server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 256);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/", this::handle);
    server.setExecutor(threads);
    server.start();
  }

  public static Response ok(String body) {
    return new Response(200, body, Map.of());
  }

  public static Response cell(String body) {
    return new Response(200, body, Map.of("ETag", "\"10\"", "Cellar-Version", "1"));
  }

  public static Response problem(int status, String code) {
    return new Response(
        status,
        "{\"status\":%d,\"code\":\"%s\",\"detail\":\"because %s\"}".formatted(status, code, code),
        Map.of());
  }

  /** Answers a batch with a result for each row. */
  public static Response results(Request batch, Function<String, Response> ofRow) {
    List<String> results = new ArrayList<>();
    batch.rows().forEach(row -> results.add(ofRow.apply(row).body()));
    return ok("{\"results\":[" + String.join(",", results) + "]}");
  }

  /** Gives these replies in turn, and the last one from then on. */
  public void script(Response... replies) {
    AtomicInteger next = new AtomicInteger();
    behaviour = request -> replies[Math.min(next.getAndIncrement(), replies.length - 1)];
  }

  public String address() {
    return "127.0.0.1:" + server.getAddress().getPort();
  }

  @Override
  public void close() {
    threads.shutdownNow();
    server.stop(0);
  }

  private void handle(HttpExchange exchange) throws IOException {
    Request request =
        new Request(
            exchange.getRequestMethod(),
            exchange.getRequestURI().toString(),
            exchange.getRequestHeaders(),
            new String(exchange.getRequestBody().readAllBytes(), UTF_8));
    try (exchange) {
      if (request.target().endsWith("/map")) {
        mapRequests.incrementAndGet();
        send(exchange, map);
      } else {
        requests.add(request);
        send(exchange, behaviour.answer(request));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static void send(HttpExchange exchange, Response response)
      throws IOException, InterruptedException {
    if (response.equals(STALL)) {
      exchange.sendResponseHeaders(200, 2);
      exchange.getResponseBody().write('{');
      exchange.getResponseBody().flush();
    }
    if (response.equals(STALL) || response.equals(FREEZE)) {
      new CountDownLatch(1).await();
    }
    if (!response.equals(DROP)) {
      byte[] body = response.body().getBytes(UTF_8);
      response.headers().forEach(exchange.getResponseHeaders()::set);
      exchange.sendResponseHeaders(response.status(), body.length == 0 ? -1 : body.length);
      exchange.getResponseBody().write(body);
    }
  }
}
