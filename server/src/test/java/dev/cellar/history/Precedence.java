package dev.cellar.history;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A graph of what must come before what. Its nodes are numbers. */
final class Precedence {
  enum Reason {
    /** The second wrote the version after the first's. */
    WRITE,
    /** The second read what the first wrote. */
    READ,
    /** The second wrote over what the first read. */
    ANTI_DEPENDENCY,
    /** The first ended before the second began. */
    REAL_TIME
  }

  record Edge(int from, int to, Reason reason) {}

  private final Map<Integer, List<Edge>> outgoing = new HashMap<>();
  private final Map<Integer, List<Edge>> incoming = new HashMap<>();

  void add(int from, int to, Reason reason) {
    Edge edge = new Edge(from, to, reason);
    outgoing.computeIfAbsent(from, _ -> new ArrayList<>()).add(edge);
    incoming.computeIfAbsent(to, _ -> new ArrayList<>()).add(edge);
  }

  /** The edges of one cycle, in order. Empty if there is none. */
  List<Edge> cycle() {
    Set<Integer> stuck = unordered();
    if (stuck.isEmpty()) {
      return List.of();
    }
    // Each of these has a predecessor among them, so a walk backwards ends up on a cycle.
    int node = stuck.iterator().next();
    for (Set<Integer> seen = new HashSet<>(); seen.add(node); ) {
      node = incoming.get(node).stream().map(Edge::from).filter(stuck::contains).findFirst().get();
    }
    return shortestCycleThrough(node);
  }

  /** What a topological sort leaves over. */
  private Set<Integer> unordered() {
    Map<Integer, Integer> waiting = new HashMap<>();
    incoming.forEach((node, edges) -> waiting.put(node, edges.size()));
    Deque<Integer> free = new ArrayDeque<>();
    outgoing.keySet().stream().filter(node -> !waiting.containsKey(node)).forEach(free::add);
    while (!free.isEmpty()) {
      for (Edge edge : outgoing.getOrDefault(free.remove(), List.of())) {
        if (waiting.compute(edge.to, (_, left) -> left == 1 ? null : left - 1) == null) {
          free.add(edge.to);
        }
      }
    }
    return waiting.keySet();
  }

  private List<Edge> shortestCycleThrough(int node) {
    Map<Integer, Edge> reachedBy = new HashMap<>();
    Deque<Integer> next = new ArrayDeque<>(List.of(node));
    while (!reachedBy.containsKey(node)) {
      for (Edge edge : outgoing.getOrDefault(next.remove(), List.of())) {
        if (reachedBy.putIfAbsent(edge.to, edge) == null) {
          next.add(edge.to);
        }
      }
    }
    Deque<Edge> cycle = new ArrayDeque<>(List.of(reachedBy.get(node)));
    while (cycle.getFirst().from != node) {
      cycle.addFirst(reachedBy.get(cycle.getFirst().from));
    }
    return List.copyOf(cycle);
  }
}
