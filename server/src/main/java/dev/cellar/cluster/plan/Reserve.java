package dev.cellar.cluster.plan;

import dev.cellar.api.admin.ReserveInfo;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.error.ProblemException;
import dev.cellar.util.Durations;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** How many nodes are kept ready to replace voters. */
public final class Reserve {
  /** An automatic reserve covers all the nodes that are out at one time with this probability. */
  public static final double CONFIDENCE = 0.9999;

  private static final String AUTO = "auto";
  private static final String PER_SHARD = "/shard";
  private static final double YEAR_MICROS = 365 * 86_400e6;
  private static final Pattern COUNT = Pattern.compile("[0-9]{1,4}");
  private static final Pattern SHARE = Pattern.compile("[0-9]{1,2}(\\.[0-9]{1,6})?(/shard)?");

  private Reserve() {}

  /** Checks a user's value and returns it as the settings keep it. A bare fraction is a share. */
  public static String parse(String text) {
    if (text.equals(AUTO)) {
      return text;
    }
    if (COUNT.matcher(text).matches()) {
      return String.valueOf(Integer.parseInt(text));
    }
    if (SHARE.matcher(text).matches()) {
      return text.endsWith(PER_SHARD) ? text : text + PER_SHARD;
    }
    throw ProblemException.badRequest(
        "reserve must be auto, a number of nodes, or a share such as 0.5/shard, not '%s'"
            .formatted(text));
  }

  /** The reserve that the settings ask of a cluster with this many shards. */
  public static int wanted(ClusterSettings settings, int shards) {
    String reserve = settings.reserve();
    if (reserve.equals(AUTO)) {
      return automatic(settings, shards);
    }
    if (reserve.endsWith(PER_SHARD)) {
      return new BigDecimal(reserve.replace(PER_SHARD, ""))
          .multiply(BigDecimal.valueOf(shards))
          .setScale(0, RoundingMode.CEILING)
          .intValue();
    }
    return Integer.parseInt(reserve);
  }

  /** The body of {@code GET /v1/reserve}: the reserve, and the calculation behind {@code auto}. */
  public static ReserveInfo explain(ClusterView view) {
    PlanBuilder plan = new PlanBuilder(view);
    ClusterSettings settings = view.catalog().settings();
    int shards = plan.lastingShards();
    int automatic = automatic(settings, shards);
    return new ReserveInfo(
        SettingsJson.of(settings).get("reserve"),
        settings.failureRate(),
        Durations.formatMicros(settings.replaceMicros()),
        wanted(settings, shards),
        plan.free.size(),
        shards * settings.replication(),
        outChance(settings),
        CONFIDENCE,
        automatic,
        IntStream.rangeClosed(Math.max(0, automatic - 5), automatic + 1)
            .mapToObj(size -> new ReserveInfo.Coverage(size, coverage(settings, shards, size)))
            .toList());
  }

  /** The least reserve that reaches {@link #CONFIDENCE}. */
  static int automatic(ClusterSettings settings, int shards) {
    int reserve = 0;
    while (coverage(settings, shards, reserve) < CONFIDENCE) {
      reserve++;
    }
    return reserve;
  }

  /** The share of the time that a node has failed and its successor has not yet come. */
  static double outChance(ClusterSettings settings) {
    double outPerUp = settings.failureRate() * settings.replaceMicros() / YEAR_MICROS;
    return outPerUp / (1 + outPerUp);
  }

  /** The binomial chance that at most {@code reserve} nodes are out. Reserve nodes fail too. */
  static double coverage(ClusterSettings settings, int shards, int reserve) {
    int nodes = shards * settings.replication() + reserve;
    double out = outChance(settings);
    // In logarithms, since the first terms underflow in a large fleet that fails often.
    double logTerm = nodes * Math.log1p(-out);
    double sum = Math.exp(logTerm);
    for (int failed = 1; failed <= reserve; failed++) {
      logTerm += Math.log((nodes - failed + 1.0) / failed * out / (1 - out));
      sum += Math.exp(logTerm);
    }
    return Math.min(1, sum);
  }
}
