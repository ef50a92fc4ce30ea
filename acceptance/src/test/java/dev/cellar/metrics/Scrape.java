package dev.cellar.metrics;

import dev.cellar.testkit.Http;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The sample lines of one answer from {@code /metrics}. */
public record Scrape(List<String> lines) {
  public static Scrape of(Http node) {
    return new Scrape(
        node.get("/metrics").ok().text().lines().filter(it -> !it.startsWith("#")).toList());
  }

  Set<String> names() {
    return lines.stream().map(Scrape::name).collect(Collectors.toSet());
  }

  /** The sum of the series with these labels, each written {@code name=value}; NaN if none has. */
  public double value(String name, String... labels) {
    return lines.stream()
        .filter(line -> name(line).equals(name))
        .filter(
            line -> Stream.of(labels).allMatch(it -> line.contains(it.replace("=", "=\"") + "\"")))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .reduce(Double::sum)
        .orElse(Double.NaN);
  }

  private static String name(String line) {
    return line.split("[{ ]", 2)[0];
  }
}
