package dev.cellar.cluster.plan;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The body of {@code GET /v1/plan}: the next steps, or all that would follow from a what-if. */
public final class Forecast {
  private static final int LISTED_STEPS = 1_000;

  /** Bounds a what-if's work: its rounds, times the nodes and partitions that each one reads. */
  private static final long MOST_WORK = 2_000_000;

  /**
   * A change to imagine.
   *
   * @param addNodes how many nodes join, each in the rack that has the fewest
   */
  public record WhatIf(int addNodes, @Nullable String loseRack, @Nullable String loseZone) {}

  private Forecast() {}

  /** What the orchestrator does next, and what it waits for. */
  public static ObjectNode next(ClusterView view) {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    ArrayNode steps = json.putArray("steps");
    Planner.plan(view).forEach(step -> list(view.catalog(), step, steps));
    return json;
  }

  /**
   * Runs the planner on a model until it rests. Silent nodes are taken to stay away, and the move
   * window to be open.
   */
  public static ObjectNode of(ClusterView view, WhatIf whatIf) {
    ClusterModel model = imagine(view, whatIf);
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    ArrayNode listed = json.putArray("steps");
    boolean rests = false;
    for (long work = 0; !rests && work < MOST_WORK; ) {
      work += 200 + model.catalog.nodes().size() + model.figures.size();
      long epoch = model.catalog.epoch();
      List<Step> steps = model.hasQuorum(Catalog.GROUP) ? Planner.plan(model.view()) : List.of();
      for (Step step : steps) {
        if (!(step instanceof Step.Hold)) {
          list(model.catalog, step, listed);
          model.apply(step);
        }
      }
      rests = !finishWork(model) && model.catalog.epoch() == epoch;
      if (rests) {
        steps.forEach(step -> list(model.catalog, step, listed));
      }
    }
    String catalogLeader =
        model.configuration(Catalog.GROUP).stream()
            .filter(node -> model.hasQuorum(Catalog.GROUP) && !model.down.containsKey(node))
            .findFirst()
            .orElse(null);
    json.put("complete", rests).put("moves", model.moves).put("movedBytes", model.movedBytes);
    return json.set("outcome", StatusReport.of(model.view(), catalogLeader));
  }

  private static ClusterModel imagine(ClusterView view, WhatIf whatIf) {
    ClusterModel model = ClusterModel.of(view);
    for (Node node : view.catalog().nodes().values()) {
      if (node.shard() != null) {
        model.copies.put(node.id(), node.shard());
      }
    }
    lose(model, "rack", whatIf.loseRack(), Node::rack);
    lose(model, "zone", whatIf.loseZone(), Node::zone);
    ClusterSettings settings = view.catalog().settings();
    model.now += Math.max(settings.deadAfterMicros(), ClusterView.SUSPECT_MICROS);
    model.catalog = model.catalog.edit().put(settings.withMoveWindow(null)).done();
    grow(model, whatIf.addNodes());
    return model;
  }

  private static void lose(
      ClusterModel model, String kind, @Nullable String name, Function<Node, String> nameOf) {
    if (name == null) {
      return;
    }
    List<Node> lost =
        model.catalog.nodes().values().stream()
            .filter(it -> nameOf.apply(it).equals(name))
            .toList();
    if (lost.isEmpty()) {
      throw ProblemException.badRequest("no node is in %s '%s'".formatted(kind, name));
    }
    lost.forEach(node -> model.down.put(node.id(), model.now));
  }

  private static void grow(ClusterModel model, int count) {
    Map<Spread.Place, Integer> sizes = new LinkedHashMap<>();
    model.catalog.nodes().values().stream()
        .filter(node -> !model.down.containsKey(node.id()))
        .forEach(node -> sizes.merge(Spread.Place.of(node), 1, Integer::sum));
    for (int i = 0; i < count; i++) {
      Spread.Place place =
          sizes.entrySet().stream()
              .min(Map.Entry.comparingByValue())
              .map(Map.Entry::getKey)
              .orElse(new Spread.Place("", ""));
      sizes.merge(place, 1, Integer::sum);
      model.addNode(place.rack(), place.zone());
    }
  }

  /** Returns whether there was any. */
  private static boolean finishWork(ClusterModel model) {
    ClusterView before = model.view();
    model.advance(() -> true);
    return !model.view().equals(before);
  }

  private static void list(Catalog catalog, Step step, ArrayNode steps) {
    if (steps.size() < LISTED_STEPS) {
      steps.addObject().put("kind", Steps.kind(step)).put("detail", Steps.describe(catalog, step));
    }
  }
}
