package dev.cellar.testkit;

import dev.cellar.node.NodeWiring;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a test's nodes differ from those that {@code cellar serve} runs.
 *
 * @param faults where the nodes look for faults to act out, or null for none
 */
public record TestWiring(@Nullable Faults faults, long logTailBytes, Duration backupTimeout) {
  public static final TestWiring STANDARD =
      new TestWiring(null, NodeWiring.STANDARD.logTailBytes(), NodeWiring.STANDARD.backupTimeout());

  /** So that every test with credentials runs across renewals. */
  private static final Duration CERTIFICATE_RENEWAL = Duration.ofSeconds(2);

  public TestWiring withFaults(Faults changed) {
    return new TestWiring(changed, logTailBytes, backupTimeout);
  }

  public TestWiring withLogTailBytes(long bytes) {
    return new TestWiring(faults, bytes, backupTimeout);
  }

  public TestWiring withBackupTimeout(Duration timeout) {
    return new TestWiring(faults, logTailBytes, timeout);
  }

  NodeWiring build() {
    Faults acted = faults;
    return new NodeWiring(
        acted == null
            ? NodeWiring.STANDARD.rpc()
            : (address, network) -> new FaultyRpc(address, network, acted),
        logTailBytes,
        backupTimeout,
        CERTIFICATE_RENEWAL);
  }

  /** The three arguments that carry this to a {@link TestNode}. */
  List<String> arguments() {
    return List.of(
        faults == null ? "" : faults.folder().toString(),
        Long.toString(logTailBytes),
        backupTimeout.toString());
  }

  static TestWiring parse(String[] arguments) {
    return new TestWiring(
        arguments[0].isEmpty() ? null : new Faults(Path.of(arguments[0])),
        Long.parseLong(arguments[1]),
        Duration.parse(arguments[2]));
  }
}
