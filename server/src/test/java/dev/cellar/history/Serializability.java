package dev.cellar.history;

import com.google.errorprone.annotations.FormatMethod;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Precedence.Edge;
import dev.cellar.history.Precedence.Reason;
import dev.cellar.history.Violation.Check;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToLongFunction;

/**
 * Decides whether transactions took effect whole, once, and in one order that respects real time.
 *
 * <p>The stored versions give the order of each cell's writes, and say which transactions of
 * unknown outcome took effect. So no search is needed: an order exists just if Adya's graph of
 * dependencies, with edges for real time added, has no cycle. A transaction of unknown outcome may
 * take effect at any time after its start. Snapshots are checked in a second graph, which has no
 * edges for real time. The writer of a tombstone that was not acknowledged cannot be told, so such
 * a version stands for a transaction of its own.
 */
public final class Serializability {
  private record Slot(String cell, long number) {}

  private record Put(String cell, String value) {}

  private final List<Violation> found = new ArrayList<>();
  private final Set<Version> stored;
  private final Map<Put, Version> storedPuts = new HashMap<>();

  /** The transactions that took effect. Each is a node, by its index. */
  private final List<TransactionCall> committed = new ArrayList<>();

  private final Map<Slot, Integer> writers = new HashMap<>();

  private Serializability(List<Version> versions) {
    stored = new HashSet<>(versions);
    versions.stream()
        .filter(version -> version.value() != null)
        .forEach(
            version -> storedPuts.putIfAbsent(new Put(version.cell(), version.value()), version));
  }

  /**
   * {@code stored} has every version of every cell that the calls name, and the calls made them.
   */
  public static List<Violation> check(Collection<TransactionCall> calls, List<Version> stored) {
    Serializability check = new Serializability(stored);
    calls.forEach(check::settle);
    stored.forEach(check::accountFor);
    check.committed.forEach(check::checkReads);
    if (!check.reportCycle(true)) {
      check.reportCycle(false);
    }
    return check.found;
  }

  /** Each snapshot holds all the accounts as one read gave them. An absent one holds nothing. */
  public static List<Violation> checkTotals(
      Collection<List<Version>> snapshots, ToLongFunction<String> balance, long expected) {
    List<Violation> found = new ArrayList<>();
    for (List<Version> snapshot : snapshots) {
      long total =
          snapshot.stream()
              .filter(version -> version.value() != null)
              .mapToLong(version -> balance.applyAsLong(version.value()))
              .sum();
      if (total != expected) {
        found.add(
            Violation.of(Check.ATOMIC, "a read totals %d, not %d: %s", total, expected, snapshot));
      }
    }
    return found;
  }

  /** Finds whether the call took effect, and which versions are its own. */
  private void settle(TransactionCall call) {
    if (call.ending() == Ending.OK) {
      if (!call.writes().stream().allMatch(write -> claim(storedAs(write)))) {
        report(Check.DURABLE, "lost, in whole or in part: %s", call);
      }
      committed.add(call);
    } else if (call.ending() == Ending.UNKNOWN) {
      List<Version> puts = call.writes().stream().filter(it -> it.value() != null).toList();
      long kept = puts.stream().filter(put -> claim(storedAs(put))).count();
      if (kept > 0) {
        committed.add(call);
      }
      if (kept > 0 && kept < puts.size()) {
        report(Check.ATOMIC, "only %d of its puts are stored: %s", kept, call);
      }
    }
  }

  private Version storedAs(Version write) {
    return write.number() > 0
        ? write
        : storedPuts.getOrDefault(new Put(write.cell(), write.value()), write);
  }

  /** Gives a stored version to the transaction that is being settled, unless another has it. */
  private boolean claim(Version version) {
    return stored.contains(version)
        && writers.putIfAbsent(new Slot(version.cell(), version.number()), committed.size())
            == null;
  }

  private void accountFor(Version version) {
    if (claim(version)) {
      committed.add(
          TransactionCall.of(
              List.of(), List.of(version), Long.MIN_VALUE, Long.MAX_VALUE, Ending.UNKNOWN));
      if (version.value() != null) {
        report(
            Check.ONCE,
            "%s is a repeat, or comes from a transaction that failed or was never made",
            version);
      }
    }
  }

  private void checkReads(TransactionCall call) {
    for (Version read : call.reads()) {
      if (read.number() == 0 ? read.value() != null : !stored.contains(read)) {
        report(Check.SERIALIZABLE, "%s is not stored, but was read by %s", read, call);
      }
    }
  }

  private boolean reportCycle(boolean strict) {
    Precedence graph = new Precedence();
    writers.forEach((slot, writer) -> {
      Integer next = writers.get(new Slot(slot.cell, slot.number + 1));
      if (next != null) {
        graph.add(writer, next, Reason.WRITE);
      }
    });
    for (int node = 0; node < committed.size(); node++) {
      if (!strict || committed.get(node).strict()) {
        addReads(graph, node);
      }
    }
    if (strict) {
      addRealTime(graph);
    }
    List<Edge> cycle = graph.cycle();
    if (!cycle.isEmpty()) {
      report(Check.SERIALIZABLE, "a cycle: %s", describe(cycle));
    }
    return !cycle.isEmpty();
  }

  private void addReads(Precedence graph, int reader) {
    for (Version read : committed.get(reader).reads()) {
      Integer writer = writers.get(new Slot(read.cell(), read.number()));
      if (writer != null) {
        graph.add(writer, reader, Reason.READ);
      }
      Integer next = writers.get(new Slot(read.cell(), read.number() + 1));
      if (next != null && next != reader) {
        graph.add(reader, next, Reason.ANTI_DEPENDENCY);
      }
    }
  }

  /** Goes by a chain of moments, which are negative nodes, to need few edges. */
  private void addRealTime(Precedence graph) {
    TreeMap<Long, Integer> moments = new TreeMap<>();
    for (int node = 0; node < committed.size(); node++) {
      TransactionCall call = committed.get(node);
      if (call.strict() && call.ending() == Ending.OK) {
        moments.putIfAbsent(call.end(), -1 - moments.size());
        graph.add(node, moments.get(call.end()), Reason.REAL_TIME);
      }
    }
    moments.forEach((time, moment) -> followMoment(graph, moments.lowerEntry(time), moment));
    for (int node = 0; node < committed.size(); node++) {
      followMoment(graph, moments.lowerEntry(committed.get(node).start()), node);
    }
  }

  private static void followMoment(Precedence graph, Map.Entry<Long, Integer> moment, int node) {
    if (moment != null) {
      graph.add(moment.getValue(), node, Reason.REAL_TIME);
    }
  }

  private String describe(List<Edge> cycle) {
    StringBuilder text = new StringBuilder();
    for (Edge edge : cycle) {
      if (edge.from() >= 0) {
        text.append(committed.get(edge.from())).append(" -").append(edge.reason()).append("-> ");
      }
    }
    return text + "the first";
  }

  @FormatMethod
  private void report(Check check, String format, Object... arguments) {
    found.add(Violation.of(check, format, arguments));
  }
}
