package dev.cellar.history;

import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Compares what writers were told with what is stored in the end. */
public final class Acknowledgements {
  private Acknowledgements() {}

  public static List<Violation> check(List<ClientCall> calls, List<Version> stored) {
    List<Violation> found = new ArrayList<>();
    Set<Version> kept = new HashSet<>(stored);
    Set<Version> promised = new HashSet<>();
    for (ClientCall call : calls.stream().filter(ClientCall::acknowledged).toList()) {
      Version version = new Version(call.cell(), call.version(), call.value());
      if (!promised.add(version) || !kept.contains(version)) {
        found.add(Violation.of(Check.DURABLE, "lost: %s", call));
      }
    }
    Map<String, List<ClientCall>> byCell = ClientCall.byCell(calls);
    Version.byCell(stored)
        .forEach((cell, versions) ->
            found.addAll(unaccounted(byCell.getOrDefault(cell, List.of()), versions)));
    return found;
  }

  /** Each version uses up one write that may have taken effect. */
  private static List<Violation> unaccounted(List<ClientCall> calls, List<Version> versions) {
    Map<String, Integer> unused = new HashMap<>();
    calls.stream()
        .filter(ClientCall::mayHaveWritten)
        .forEach(call -> unused.merge(call.value(), 1, Integer::sum));
    List<Violation> found = new ArrayList<>();
    for (Version version : versions) {
      if (unused.merge(version.value(), -1, Integer::sum) < 0) {
        found.add(
            Violation.of(
                Check.ONCE,
                "%s is a repeat, or comes from a write that failed or was never made: %s",
                version,
                calls.stream()
                    .filter(call -> call.writes() && Objects.equals(call.value(), version.value()))
                    .limit(1)
                    .toList()));
      }
    }
    return found;
  }
}
