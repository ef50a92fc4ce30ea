// The first page: which panels there are, and what feeds each.

import { drawEvents, drawMoves, drawPlan } from "./activity.js";
import { get, isA, poll } from "./api.js";
import { trafficPanels } from "./charts.js";
import { h, put } from "./dom.js";
import { drawLag } from "./lag.js";
import { panel } from "./panel.js";
import { ringPanel } from "./ring.js";
import { drawShards, drawTotals } from "./shards.js";
import { drawWarnings } from "./warnings.js";

const POLL_MILLIS = 3000;

/** @type {(signal: AbortSignal) => View} */
export function overview(signal) {
  /** @type {<T>(id: string, title: string, load: () => Promise<T>, draw: (value: T) => Child) => HTMLElement} */
  function polled(id, title, load, draw) {
    const { element, show, fail } = panel(id, title);
    poll(signal, { millis: POLL_MILLIS, load, show: (value) => show(value, draw), fail });
    return element;
  }

  const limited = h(
    "p",
    { id: "limited", class: "muted", hidden: "" },
    "Your token does not cover the whole cluster. This is what it may see.",
  );
  const totals = h("span", { id: "totals", class: "muted" });
  const warnings = panel("warnings", "Warnings");
  const shards = panel("shards", "Shards and racks", totals);
  const moves = panel("moves", "Moves");
  warnings.element.hidden = true;

  return {
    element: h(
      "div",
      { class: "overview" },
      limited,
      warnings.element,
      trafficPanels(signal),
      shards.element,
      ringPanel(signal),
      moves.element,
      polled("plan", "Next steps", () => get(["plan"]), drawPlan),
      polled("lag", "Groups, queues and indexes", () => get(["lag"]), drawLag),
      polled("events", "Events", () => get(["events"], { limit: 100 }), drawEvents),
    ),
    show(status) {
      warnings.element.hidden = status.warnings.length === 0;
      warnings.show(status.warnings, drawWarnings);
      put(totals, drawTotals(status));
      shards.show(
        { catalog: status.catalog, shards: status.shards, nodes: status.nodes },
        drawShards,
      );
      moves.show(status.moves, drawMoves);
    },
    fail(error) {
      if (isA("forbidden", error)) limited.hidden = false;
      for (const card of [warnings, shards, moves]) card.fail(error);
    },
  };
}
