package dev.cellar.junit;

import dev.cellar.api.Units;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * An empty one-node Cellar, with a client and a clock that can be moved on. Closing it deletes its
 * data. Each has its own data, port and clock, and is safe to share between threads.
 */
public final class TemporaryCellar implements AutoCloseable {
  private final ServerProcess server;
  private final String url;
  private final CellarClient client;
  private final AtomicBoolean closed = new AtomicBoolean();

  private TemporaryCellar(ServerProcess server) {
    this.server = server;
    url = server.startNode();
    client = CellarClient.connect(url);
  }

  /**
   * Returns once the node takes requests.
   *
   * @throws IllegalStateException if it cannot start, as when no Java 25 is installed
   */
  public static TemporaryCellar start() {
    return new TemporaryCellar(ServerProcess.shared());
  }

  /** The node's URL, such as {@code http://127.0.0.1:41873}. */
  public String url() {
    return url;
  }

  /** A client of the node, which is closed with it. */
  public CellarClient client() {
    return client;
  }

  /**
   * Moves the node's clock on, from where it runs on as usual. On return, what would have expired,
   * lapsed or come due in that time has done so.
   *
   * @param time it is rounded up to whole milliseconds
   * @throws IllegalArgumentException if the time is negative
   */
  public void advance(Duration time) {
    if (time.isNegative()) {
      throw new IllegalArgumentException("the clock cannot go back, so not by " + time);
    }
    client.call(
        ApiRequest.at("POST", "/v1/clock/advance")
            .query("by", Units.millis(time.plusNanos(999_999))));
  }

  /** The node's time, for the code under test. Each reading asks the node. */
  public Clock clock() {
    return new RemoteClock(client, ZoneOffset.UTC);
  }

  /** Closes the client, and has the node stop and delete its data in the background. */
  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      try {
        client.close();
      } finally {
        server.stopNode(url);
      }
    }
  }

  private static final class RemoteClock extends Clock {
    private final CellarClient client;
    private final ZoneId zone;

    RemoteClock(CellarClient client, ZoneId zone) {
      this.client = client;
      this.zone = zone;
    }

    @Override
    public Instant instant() {
      return Instant.parse(client.call("GET", "/v1/clock", null).tree().path("time").asText());
    }

    @Override
    public ZoneId getZone() {
      return zone;
    }

    @Override
    public Clock withZone(ZoneId other) {
      return new RemoteClock(client, other);
    }
  }
}
