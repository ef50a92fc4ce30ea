package dev.cellar.http;

import dev.cellar.util.TimeSpent;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** When a request that had to wait reached each stage. One that is answered at once has none. */
final class Timeline {
  private final long received = System.nanoTime();
  private final TimeSpent waits = new TimeSpent();
  private long prefetched = received;
  private long started = received;
  private long ended = received;

  /** Notes that it has waited for the database until now. */
  void prefetched() {
    prefetched = System.nanoTime();
  }

  /** Runs the handler. */
  <R> R run(Supplier<R> work) {
    started = System.nanoTime();
    try {
      return waits.track(work);
    } finally {
      ended = System.nanoTime();
    }
  }

  /** Divides the time from a request's headers to its answer's into nanoseconds by cause. */
  Map<String, Long> parts(long start, long end) {
    Map<String, Long> parts = new LinkedHashMap<>();
    parts.put("receiving", received - start);
    parts.put("queued", started - prefetched);
    long working = ended - started;
    for (TimeSpent.On what : TimeSpent.On.values()) {
      parts.put(JsonFields.word(what), waits.nanos(what));
      working -= waits.nanos(what);
    }
    parts.merge(JsonFields.word(TimeSpent.On.DATABASE), prefetched - received, Long::sum);
    parts.put("working", working);
    parts.put("answering", end - ended);
    return parts;
  }
}
