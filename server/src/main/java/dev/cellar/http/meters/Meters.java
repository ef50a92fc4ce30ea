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
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Counts and times what this node's callers ask for. No label holds a name that they made up. */
public final class Meters {
  /** How many datastores have series of their own. Any further ones share {@link #OTHERS}. */
  static final int MAX_DATASTORES = 100;

  private static final String OTHERS = "(other)";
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

  private record Kind(String method, String route, String datastore, int status) {
    // Written out, since a record's own are slow until fully compiled.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Kind kind
          && status == kind.status
          && route.equals(kind.route)
          && method.equals(kind.method)
          && datastore.equals(kind.datastore);
    }

    @Override
    public int hashCode() {
      return ((route.hashCode() * 31 + method.hashCode()) * 31 + datastore.hashCode()) * 31
          + status;
    }
  }

  private record Instruments(Counter count, Timer time) {}

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final Map<Kind, Instruments> requests = new ConcurrentHashMap<>();
  private final Map<Action, Map<Result, Counter>> operations = new EnumMap<>(Action.class);
  private final RecentTraffic recent;
  private final Set<String> labelled = ConcurrentHashMap.newKeySet();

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

  /**
   * Any answered request. {@code route} is a template, and {@code datastore} exists or is empty.
   */
  public void request(
      String method,
      String route,
      String datastore,
      @Nullable Action action,
      int status,
      long nanos) {
    Instruments instruments = requests.get(new Kind(method, route, datastore, status));
    if (instruments == null) {
      instruments = requests.get(new Kind(method, route, labelOf(datastore), status));
    }
    if (instruments == null) {
      instruments = register(method, route, datastore, status);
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

  /** Ends the series of datastores that have been dropped, which makes room for others. */
  public synchronized void retain(Predicate<String> exists) {
    labelled.removeIf(exists.negate());
    requests.forEach((kind, instruments) -> {
      if (!kind.datastore.equals(OTHERS)
          && !kind.datastore.isEmpty()
          && !labelled.contains(kind.datastore)) {
        requests.remove(kind);
        registry.remove(instruments.count);
        registry.remove(instruments.time);
      }
    });
  }

  /**
   * A page of metrics for a scraper that may not learn datastores' names. Their series are added up
   * into those without one, so that alerts on errors and latency keep working.
   */
  public static String withoutDatastores(String page) {
    Map<String, Double> sums = new LinkedHashMap<>();
    StringBuilder out = new StringBuilder();
    for (String line : page.lines().toList()) {
      if (line.startsWith("cellar_http_request")) {
        int gap = line.lastIndexOf(' ');
        String series =
            line.substring(0, gap).replaceFirst("datastore=\"[^\"]*\"", "datastore=\"\"");
        sums.merge(
            series,
            Double.valueOf(line.substring(gap + 1)),
            series.contains("_max{") ? Double::max : Double::sum);
      } else {
        drain(sums, out);
        out.append(line).append('\n');
      }
    }
    drain(sums, out);
    return out.toString();
  }

  private static void drain(Map<String, Double> sums, StringBuilder out) {
    sums.forEach((series, sum) -> out.append(series).append(' ').append(sum).append('\n'));
    sums.clear();
  }

  private String labelOf(String datastore) {
    return datastore.isEmpty() || labelled.size() < MAX_DATASTORES || labelled.contains(datastore)
        ? datastore
        : OTHERS;
  }

  private synchronized Instruments register(
      String method, String route, String datastore, int status) {
    String label = labelOf(datastore);
    if (!label.isEmpty() && !label.equals(OTHERS)) {
      labelled.add(label);
    }
    return requests.computeIfAbsent(new Kind(method, route, label, status), this::instrument);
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
            .tag("datastore", kind.datastore)
            .register(registry),
        Timer.builder("cellar.http.request.duration")
            .description("From a request's headers to its answer's")
            .tags("method", kind.method, "route", kind.route)
            .tag("datastore", kind.datastore)
            .serviceLevelObjectives(BUCKETS)
            .register(registry));
  }

  public static String word(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }
}
