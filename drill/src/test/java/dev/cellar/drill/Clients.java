package dev.cellar.drill;

import dev.cellar.client.CellarClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.random.RandomGenerator;

/**
 * Ways into the cluster: the ordinary client, and a hasty one for each node that knows no other.
 * Those go on asking a node that is cut off, retry early and give up soon, which makes for repeated
 * requests and unknown outcomes.
 */
final class Clients implements AutoCloseable {
  private final CellarClient ordinary;
  private final DrillContext stage;
  private final Map<String, CellarClient> pinned = new ConcurrentHashMap<>();

  Clients(CellarClient ordinary, DrillContext stage) {
    this.ordinary = ordinary;
    this.stage = stage;
  }

  CellarClient any(RandomGenerator random) {
    return random.nextBoolean()
        ? ordinary
        : pinned.computeIfAbsent(anyAddress(random), Clients::pinnedTo);
  }

  String anyAddress(RandomGenerator random) {
    List<String> addresses = stage.addresses();
    return addresses.get(random.nextInt(addresses.size()));
  }

  @Override
  public void close() {
    pinned.values().forEach(CellarClient::close);
  }

  private static CellarClient pinnedTo(String address) {
    return CellarClient.builder("http://" + address)
        .directRouting(false)
        .attemptTimeout(Duration.ofMillis(700))
        .timeout(Duration.ofSeconds(3))
        .build();
  }
}
