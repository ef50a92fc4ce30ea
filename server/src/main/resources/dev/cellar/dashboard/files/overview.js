// The first page: which panels there are, and what feeds each.

import { drawEvents, drawMoves, drawPlan } from "./activity.js";
import { get, poll } from "./api.js";
import { trafficPanels } from "./charts.js";
import { h, panel, put } from "./dom.js";
import { drawLag } from "./lag.js";
import { ringPanel } from "./ring.js";
import { drawShards, drawTotals, drawWarnings } from "./shards.js";

/** Returns its element, and takes each status of the cluster, or the failure to get it. */
export function overview(signal) {
  function polled(id, title, millis, path, query, draw) {
    const it = panel(id, title);
    poll(signal, millis, () => get(path, query), (value) => it.show(value, draw), it.fail);
    return it.element;
  }

  const totals = h("span", { id: "totals", class: "muted" });
  const warnings = panel("warnings", "Warnings");
  const shards = panel("shards", "Shards and racks", totals);
  const moves = panel("moves", "Moves");
  warnings.element.hidden = true;

  const element = h(
    "div",
    { class: "overview" },
    warnings.element,
    trafficPanels(signal),
    shards.element,
    ringPanel(signal),
    moves.element,
    polled("plan", "Next steps", 3000, ["plan"], {}, drawPlan),
    polled("lag", "Groups, queues and indexes", 4000, ["lag"], {}, drawLag),
    polled("events", "Events", 3000, ["events"], { limit: 100 }, drawEvents),
  );
  return {
    element,
    show(status) {
      warnings.element.hidden = status.warnings.length === 0;
      warnings.show(status.warnings, drawWarnings);
      put(totals, drawTotals(status));
      shards.show([status.catalog, status.shards, status.nodes], drawShards);
      moves.show(status.moves, drawMoves);
    },
    fail(error) {
      shards.fail(error);
      moves.fail(error);
    },
  };
}
