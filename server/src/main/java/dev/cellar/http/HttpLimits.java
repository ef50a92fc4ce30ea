package dev.cellar.http;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;

/**
 * What callers may hold of a node.
 *
 * @param bytes of requests' bodies and of answers on their way out
 * @param stall how long a peer may take over a handshake or a request's head, and how far it may
 *     fall behind {@link #SLOWEST_BYTES_PER_SECOND} with a body or an answer
 * @param idle how long a connection is kept between requests
 * @param eventLoops how many threads serve the connections
 */
record HttpLimits(int connections, long bytes, Duration stall, Duration idle, int eventLoops) {
  static final long SLOWEST_BYTES_PER_SECOND = 16 << 10;

  /** Half of the files stay for the database, the logs and calls to other nodes. */
  static HttpLimits ofThisProcess() {
    long heap = Runtime.getRuntime().maxMemory();
    long files =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? unix.getMaxFileDescriptorCount()
            : Long.MAX_VALUE;
    return new HttpLimits(
        Math.clamp(Math.min(files / 2, heap / (64 << 10)), 256, 16_384),
        Math.clamp(heap / 8, 36L << 20, 512L << 20),
        Duration.ofSeconds(15),
        Duration.ofSeconds(75),
        Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, 8));
  }

  /** Users' requests in progress. They can never hold every connection. */
  int requests() {
    return Math.min(4096, connections / 2);
  }
}
