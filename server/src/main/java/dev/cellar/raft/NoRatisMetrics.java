package dev.cellar.raft;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.ratis.metrics.LongCounter;
import org.apache.ratis.metrics.MetricRegistries;
import org.apache.ratis.metrics.MetricRegistryInfo;
import org.apache.ratis.metrics.RatisMetricRegistry;
import org.apache.ratis.metrics.Timekeeper;
import org.apache.ratis.util.TimeDuration;

/**
 * Discards Ratis's metrics. Nothing reads them, and they would update a dozen histograms for each
 * entry. Ratis finds this class as a service.
 */
public final class NoRatisMetrics extends MetricRegistries {
  private record Nothing(MetricRegistryInfo getMetricRegistryInfo)
      implements RatisMetricRegistry, Timekeeper, Timekeeper.Context, LongCounter {
    @Override
    public Timekeeper timer(String name) {
      return this;
    }

    @Override
    public LongCounter counter(String name) {
      return this;
    }

    @Override
    public boolean remove(String name) {
      return true;
    }

    @Override
    public <T> void gauge(String name, Supplier<Supplier<T>> gauge) {}

    @Override
    public Context time() {
      return this;
    }

    @Override
    public long stop() {
      return 0;
    }

    @Override
    public void inc(long amount) {}

    @Override
    public void dec(long amount) {}

    @Override
    public long getCount() {
      return 0;
    }
  }

  @Override
  public RatisMetricRegistry create(MetricRegistryInfo info) {
    return new Nothing(info);
  }

  @Override
  public Optional<RatisMetricRegistry> get(MetricRegistryInfo info) {
    return Optional.empty();
  }

  @Override
  public boolean remove(MetricRegistryInfo info) {
    return true;
  }

  @Override
  public void clear() {}

  @Override
  public Set<MetricRegistryInfo> getMetricRegistryInfos() {
    return Set.of();
  }

  @Override
  public Collection<RatisMetricRegistry> getMetricRegistries() {
    return List.of();
  }

  @Override
  public void addReporterRegistration(
      Consumer<RatisMetricRegistry> start, Consumer<RatisMetricRegistry> stop) {}

  @Override
  public void enableJmxReporter() {}

  @Override
  public void enableConsoleReporter(TimeDuration rate) {}
}
