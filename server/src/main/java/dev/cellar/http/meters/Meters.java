package dev.cellar.http.meters;

import dev.cellar.model.CellOp;
import dev.cellar.model.Outcome;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Counts and times what this node's callers ask for. No label holds anything that they chose. */
@SuppressWarnings("EnumOrdinal") // Ordinals index arrays in memory, and are never stored or sent.
public final class Meters {
  /** Where Prometheus reads them. */
  public static final String PATH = "/metrics";

  private static final Duration[] BUCKETS =
      LongStream.of(1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);
  private static final Action[] ACTIONS = Action.values();
  private static final Result[] RESULTS = Result.values();

  private enum Result {
    OK,
    /** The answer was no, as for an absent cell or a failed condition. */
    REFUSED,
    FAILED;

    static Result of(int status) {
      return status >= 500 || status == 429 ? FAILED : status >= 400 ? REFUSED : OK;
    }
  }

  private record Kind(String method, String route, int status) {}

  private record Instruments(Counter count, Timer time) {}

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final Map<Kind, Instruments> requests = new ConcurrentHashMap<>();
  private final Counter[][] operations = new Counter[ACTIONS.length][RESULTS.length];
  private final RecentTraffic recent;

  public Meters(InstantSource clock) {
    recent = new RecentTraffic(clock);
    for (Action action : ACTIONS) {
      for (Result result : RESULTS) {
        operations[action.ordinal()][result.ordinal()] =
            Counter.builder("cellar.operations")
                .description("Operations that callers asked this node for, each of a batch counted")
                .tags("op", word(action), "result", word(result))
                .register(registry);
      }
    }
  }

  /** Any answered request. {@code route} is a template. */
  public void request(String method, String route, int status, long nanos) {
    Instruments instruments =
        requests.computeIfAbsent(new Kind(method, route, status), this::instrument);
    instruments.count.increment();
    instruments.time.record(nanos, TimeUnit.NANOSECONDS);
  }

  /** A request that was one operation. */
  public void operation(Action action, int status, long nanos) {
    count(action, Result.of(status), 1);
    recent.time(nanos);
  }

  /** A request that was a batch. One that failed whole may not even have been read. */
  public void batch(int status, long nanos) {
    if (Result.of(status) == Result.FAILED) {
      recent.count(0, 0, 1);
    }
    recent.time(nanos);
  }

  /** The operations of a batch that has a result for each. */
  public void batched(List<CellOp> ops, List<Outcome> outcomes) {
    int[][] counts = new int[ACTIONS.length][RESULTS.length];
    for (int i = 0; i < ops.size(); i++) {
      int status =
          outcomes.get(i) instanceof Outcome.Failed(var problem) ? problem.code().status() : 200;
      counts[Action.of(ops.get(i).kind()).ordinal()][Result.of(status).ordinal()]++;
    }
    for (Action action : ACTIONS) {
      for (Result result : RESULTS) {
        count(action, result, counts[action.ordinal()][result.ordinal()]);
      }
    }
  }

  public PrometheusMeterRegistry registry() {
    return registry;
  }

  public RecentTraffic recent() {
    return recent;
  }

  private void count(Action action, Result result, int times) {
    if (times == 0) {
      return;
    }
    operations[action.ordinal()][result.ordinal()].increment(times);
    if (result == Result.FAILED) {
      recent.count(0, 0, times);
    } else {
      recent.count(action.writes() ? 0 : times, action.writes() ? times : 0, 0);
    }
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
