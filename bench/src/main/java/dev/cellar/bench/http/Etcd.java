package dev.cellar.bench.http;

import static dev.cellar.testkit.Cluster.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.Http;
import dev.cellar.testkit.Ports;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An etcd cluster at default settings, called through its JSON gateway. Its reads are linearizable.
 */
final class Etcd implements Endpoint, AutoCloseable {
  private static final String VALUE = "\"value\":\"";

  private final Path home = Folders.temporary("etcd");
  private final List<ChildProcess> members = new ArrayList<>();

  /** Clients call a member at its port, and members at the next. */
  private final List<Integer> ports;

  Etcd(int copies) {
    ports = Stream.generate(Ports::pair).limit(copies).toList();
    String peers =
        ports.stream().map(port -> port + "=" + url(port + 1)).collect(Collectors.joining(","));
    for (int port : ports) {
      members.add(
          ChildProcess.start(
              List.of(
                  "etcd",
                  "--name=" + port,
                  "--data-dir=" + home.resolve("data" + port),
                  "--listen-client-urls=" + url(port),
                  "--advertise-client-urls=" + url(port),
                  "--listen-peer-urls=" + url(port + 1),
                  "--initial-advertise-peer-urls=" + url(port + 1),
                  "--initial-cluster=" + peers),
              home.resolve("log" + port)));
    }
  }

  @Override
  public String leader() {
    return eventually()
        .until(() -> ports.stream().filter(Etcd::leads).findFirst(), Optional::isPresent)
        .map(Etcd::address)
        .orElseThrow();
  }

  @Override
  public void put(Wire wire, String key, String value) {
    wire.call(
        "POST", "/v3/kv/put", "{\"key\":\"" + base64(key) + "\"," + VALUE + base64(value) + "\"}");
  }

  @Override
  public String get(Wire wire, String key) {
    String answer = wire.call("POST", "/v3/kv/range", "{\"key\":\"" + base64(key) + "\"}");
    int member = answer.indexOf(VALUE);
    if (member < 0) {
      throw new IllegalStateException("etcd lacks " + key + ": " + answer);
    }
    int start = member + VALUE.length();
    return new String(
        Base64.getDecoder().decode(answer.substring(start, answer.indexOf('"', start))), UTF_8);
  }

  /** A linearizable read waits until its member has applied the log. */
  @Override
  public void awaitWritten() {
    ports.forEach(port ->
        new Http(address(port)).post("/v3/kv/range", "{\"key\":\"" + base64("any") + "\"}").ok());
  }

  @Override
  public void close() {
    ChildProcess.killAll(members);
    Folders.delete(home);
  }

  private static boolean leads(int port) {
    JsonNode status = new Http(address(port)).post("/v3/maintenance/status", "{}").json();
    return status.has("leader") && status.get("leader").equals(status.at("/header/member_id"));
  }

  private static String base64(String text) {
    return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }

  private static String address(int port) {
    return "127.0.0.1:" + port;
  }

  private static String url(int port) {
    return "http://" + address(port);
  }
}
