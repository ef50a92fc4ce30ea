package dev.cellar.cluster.plan;

import dev.cellar.api.admin.ClusterForecast;
import dev.cellar.api.admin.ClusterPlan;
import dev.cellar.api.admin.ClusterReport;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.CatalogEditor;
import dev.cellar.catalog.ClusterSettings;
import dev.cellar.catalog.Node;
import dev.cellar.error.ProblemException;
import java.util.ArrayList;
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
  public static ClusterPlan next(ClusterView view) {
    List<ClusterPlan.Step> listed = new ArrayList<>();
    Planner.plan(view).forEach(step -> list(view.catalog(), step, listed));
    return new ClusterPlan(listed);
  }

  /**
   * Runs the planner on a model until it rests. Silent nodes are taken to stay away, and the move
   * window to be open.
   */
  public static ClusterForecast of(ClusterView view, WhatIf whatIf) {
    ClusterModel model = imagine(view, whatIf);
    List<ClusterPlan.Step> listed = new ArrayList<>();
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
    ClusterReport outcome = StatusReport.of(model.view(), catalogLeader);
    return new ClusterForecast(listed, rests, model.moves, model.movedBytes, outcome);
  }

  private static ClusterModel imagine(ClusterView view, WhatIf whatIf) {
    // Splits under way are left out, as they move no data.
    CatalogEditor edit = view.catalog().edit();
    view.catalog().splits().forEach(edit::removeSplit);
    ClusterSettings settings = view.catalog().settings();
    ClusterModel model =
        new ClusterModel(edit.put(settings.withMoveWindow(null)).done(), view.now());
    model.figures.putAll(view.loads());
    for (Node node : view.catalog().nodes().values()) {
      if (!view.isUp(node)) {
        model.down.put(node.id(), view.now() - view.silence(node));
      }
      if (node.shard() != null) {
        model.copies.put(node.id(), node.shard());
      }
    }
    lose(model, "rack", whatIf.loseRack(), Node::rack);
    lose(model, "zone", whatIf.loseZone(), Node::zone);
    model.now += Math.max(settings.deadAfterMicros(), ClusterView.SUSPECT_MICROS);
    grow(model, whatIf.addNodes());
    return model;
  }

  private static void lose(
      ClusterModel model, String kind, @Nullable String name, Function<Node, String> nameOf) {
    if (name == null) {
      return;
    }
    List<Node> lost = model.catalog.nodesWhere(it -> nameOf.apply(it).equals(name));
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

  private static void list(Catalog catalog, Step step, List<ClusterPlan.Step> steps) {
    if (steps.size() < LISTED_STEPS) {
      steps.add(new ClusterPlan.Step(Steps.kind(step), Steps.describe(catalog, step)));
    }
  }
}
