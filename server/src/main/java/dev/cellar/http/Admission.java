package dev.cellar.http;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Bounds the requests in progress and the bytes of their bodies and answers. */
final class Admission {
  /** The bound on requests bounds these, so large ones that stall cannot shut them out. */
  private static final long SMALL_BYTES = 8 << 10;

  private final int maxRequests;
  private final long maxBytes;
  private final AtomicInteger requests = new AtomicInteger();
  private final AtomicLong bytes = new AtomicLong();

  Admission(int maxRequests, long maxBytes) {
    this.maxRequests = maxRequests;
    this.maxBytes = maxBytes;
  }

  /** Counts a request in, and refuses it if that is too many. Either way it must leave. */
  void enter() {
    if (requests.incrementAndGet() > maxRequests) {
      throw overloaded();
    }
  }

  /** Counts bytes in. They must leave. */
  void take(long more) {
    bytes.addAndGet(more);
  }

  /** Refuses a request that holds this much of what was taken, if too much has been. */
  void checkRoom(long held) {
    if (held > SMALL_BYTES && bytes.get() > Math.max(maxBytes, held)) {
      throw overloaded();
    }
  }

  /** Bodies stop at the bound, so only answers that nobody reads can lead this far past it. */
  boolean swampedBy(long held) {
    return held > SMALL_BYTES && bytes.get() > 2 * Math.max(maxBytes, held);
  }

  void leave(long taken) {
    requests.decrementAndGet();
    bytes.addAndGet(-taken);
  }

  int inProgress() {
    return requests.get();
  }

  private static ProblemException overloaded() {
    return new ProblemException(
        ErrorCode.OVERLOADED, "this node has more requests in progress than it can take");
  }
}
