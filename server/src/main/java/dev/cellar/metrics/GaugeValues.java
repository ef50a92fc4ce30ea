package dev.cellar.metrics;

import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The gauges' values for one scrape. Labels come as name, value, .... */
final class GaugeValues {
  private final Map<GaugeKind, List<MultiGauge.Row<?>>> rows = new EnumMap<>(GaugeKind.class);

  void add(GaugeKind kind, double value, String... labels) {
    rows.computeIfAbsent(kind, _ -> new ArrayList<>())
        .add(MultiGauge.Row.of(Tags.of(labels), value));
  }

  void flag(GaugeKind kind, boolean value, String... labels) {
    add(kind, value ? 1 : 0, labels);
  }

  List<MultiGauge.Row<?>> of(GaugeKind kind) {
    return rows.getOrDefault(kind, List.of());
  }
}
