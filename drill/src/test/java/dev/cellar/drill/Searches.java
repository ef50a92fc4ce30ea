package dev.cellar.drill;

import dev.cellar.history.ClientCall;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.history.Violation.Check;
import dev.cellar.testkit.Http;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Checks strong queries of an index on the field {@code city}. */
final class Searches {
  record Search(String city, long start, long end, List<Version> hits) {}

  /** A stored version, and the times between which it appeared. */
  private record Appearance(@Nullable String city, long notBefore, long notAfter) {}

  private Searches() {}

  static @Nullable String cityOf(Version version) {
    return version.value() == null ? null : Http.parse(version.value()).path("city").asText();
  }

  /** Every hit matches, and a cell that matched from start to end is found exactly once. */
  static List<Violation> check(
      Collection<Search> searches, List<ClientCall> calls, List<Version> stored) {
    Map<String, List<ClientCall>> callsByCell = ClientCall.byCell(calls);
    Map<String, List<Appearance>> cells = new TreeMap<>();
    Version.byCell(stored)
        .forEach((cell, versions) ->
            cells.put(cell, appearances(versions, callsByCell.getOrDefault(cell, List.of()))));
    List<Violation> found = new ArrayList<>();
    for (Search search : searches) {
      if (!search.hits.stream().allMatch(hit -> search.city.equals(cityOf(hit)))) {
        found.add(Violation.of(Check.INDEX, "%s has a hit that does not match", search));
      }
      cells.forEach((cell, appearances) -> {
        long times = search.hits.stream().filter(hit -> hit.cell().equals(cell)).count();
        if (times != 1 && matchedThroughout(appearances, search)) {
          found.add(Violation.of(Check.INDEX, "%s is %d times in %s", cell, times, search));
        }
      });
    }
    return found;
  }

  /** For a datastore at rest, the hits of all cities together are what a scan finds. */
  static List<Violation> againstScan(List<Version> hits, List<Version> scanned) {
    Map<Version, Integer> surplus = new LinkedHashMap<>();
    hits.forEach(hit -> surplus.merge(hit, 1, Integer::sum));
    scanned.forEach(cell -> surplus.merge(cell, -1, Integer::sum));
    return surplus.entrySet().stream()
        .filter(entry -> entry.getValue() != 0)
        .map(entry ->
            Violation.of(
                Check.INDEX,
                "%s is %s the index, against a scan",
                entry.getKey(),
                entry.getValue() < 0 ? "missing from" : "extra in"))
        .toList();
  }

  private static List<Appearance> appearances(List<Version> versions, List<ClientCall> calls) {
    Map<Long, ClientCall> acknowledged = new HashMap<>();
    calls.stream()
        .filter(ClientCall::acknowledged)
        .forEach(call -> acknowledged.put(call.version(), call));
    return versions.stream()
        .map(version -> {
          ClientCall call = acknowledged.get(version.number());
          return new Appearance(
              cityOf(version),
              call == null ? Long.MIN_VALUE : call.start(),
              call == null ? Long.MAX_VALUE : call.end());
        })
        .toList();
  }

  private static boolean matchedThroughout(List<Appearance> appearances, Search search) {
    boolean matched = false;
    for (Appearance version : appearances) {
      if (version.notBefore > search.end) {
        break;
      }
      matched = search.city.equals(version.city) && (matched || version.notAfter < search.start);
    }
    return matched;
  }
}
