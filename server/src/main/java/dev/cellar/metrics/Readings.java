package dev.cellar.metrics;

import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The gauges' values for one scrape. Labels come as name, value, .... */
final class Readings {
  private final Map<Reading, List<MultiGauge.Row<?>>> rows = new EnumMap<>(Reading.class);

  void add(Reading reading, double value, String... labels) {
    rows.computeIfAbsent(reading, _ -> new ArrayList<>())
        .add(MultiGauge.Row.of(Tags.of(labels), value));
  }

  void flag(Reading reading, boolean value, String... labels) {
    add(reading, value ? 1 : 0, labels);
  }

  List<MultiGauge.Row<?>> of(Reading reading) {
    return rows.getOrDefault(reading, List.of());
  }
}
