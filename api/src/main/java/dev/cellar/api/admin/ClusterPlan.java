package dev.cellar.api.admin;

import java.util.List;

/** What the orchestrator does next. */
public record ClusterPlan(List<Step> steps) {
  /** One action or, if its kind is {@code hold}, a reason to wait. */
  public record Step(String kind, String detail) {}
}
