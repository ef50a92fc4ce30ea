package dev.cellar.http.meters;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.time.InstantSource;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Counts and times what this node's callers ask for. No label holds anything that they chose. */
public final class Meters {
  private static final Duration[] BUCKETS =
      LongStream.of(1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);

  private enum Result {
    OK,
    /** The answer was no, as for an absent cell or a failed condition. */
    REFUSED,
    FAILED;

    static Result of(int status) {
      return status >= 500 || status == 429 ? FAILED : status >= 400 ? REFUSED : OK;
    }
  }

  private record Kind(String method, String route, int status) {
    // Written out, since a record's own are slow until fully compiled.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Kind kind
          && status == kind.status
          && route.equals(kind.route)
          && method.equals(kind.method);
    }

    @Override
    public int hashCode() {
      return (route.hashCode() * 31 + method.hashCode()) * 31 + status;
    }
  }

  private record Instruments(Counter count, Timer time) {}

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final Map<Kind, Instruments> requests = new ConcurrentHashMap<>();
  private final Map<Action, Map<Result, Counter>> operations = new EnumMap<>(Action.class);
  private final RecentTraffic recent;

  public Meters(InstantSource clock) {
    recent = new RecentTraffic(clock);
    for (Action action : EnumSet.complementOf(EnumSet.of(Action.BATCH))) {
      Map<Result, Counter> counters = new EnumMap<>(Result.class);
      for (Result result : Result.values()) {
        counters.put(
            result,
            Counter.builder("cellar.operations")
                .description("Operations that callers asked this node for, each of a batch counted")
                .tags("op", word(action), "result", word(result))
                .register(registry));
      }
      operations.put(action, counters);
    }
  }

  /** Any answered request. {@code route} is a template. */
  public void request(
      String method, String route, @Nullable Action action, int status, long nanos) {
    Kind kind = new Kind(method, route, status);
    Instruments instruments = requests.get(kind);
    if (instruments == null) {
      instruments = requests.computeIfAbsent(kind, this::instrument);
    }
    instruments.count.increment();
    instruments.time.record(nanos, TimeUnit.NANOSECONDS);
    if (action != null) {
      recent.time(nanos);
      if (action != Action.BATCH) {
        operations(action, status, 1);
      } else if (Result.of(status) == Result.FAILED) {
        recent.count(0, 0, 1); // A batch that failed whole may not even have been read.
      }
    }
  }

  /** Counts operations by their HTTP status. */
  public void operations(Action action, int status, int count) {
    Result result = Result.of(status);
    requireNonNull(requireNonNull(operations.get(action)).get(result)).increment(count);
    if (result == Result.FAILED) {
      recent.count(0, 0, count);
    } else {
      recent.count(action.writes() ? 0 : count, action.writes() ? count : 0, 0);
    }
  }

  public PrometheusMeterRegistry registry() {
    return registry;
  }

  public RecentTraffic recent() {
    return recent;
  }

  private Instruments instrument(Kind kind) {
    return new Instruments(
        Counter.builder("cellar.http.requests")
            .description("Requests that this node answered")
            .tags("method", kind.method, "route", kind.route, "status", String.valueOf(kind.status))
            .register(registry),
        Timer.builder("cellar.http.request.duration")
            .description("From a request's headers to its answer's")
            .tags("method", kind.method, "route", kind.route)
            .serviceLevelObjectives(BUCKETS)
            .register(registry));
  }

  public static String word(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }
}
