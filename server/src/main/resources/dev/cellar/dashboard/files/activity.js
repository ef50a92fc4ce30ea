// What the orchestrator is doing and will do, and what has happened.

import { badge, empty, h, list } from "./dom.js";
import { moment, tint } from "./format.js";
import { literal } from "./text.js";

const LISTED_STEPS = 100;
/** @type {Record<string, string>} */
const PHASE_TONES = { copying: "busy", cleaning: "good", aborting: "bad" };

/** @param {string} id */
const shard = (id) => h("b", { class: "swatch", ...tint(id) }, id);

/** @param {Move[]} moves */
export function drawMoves(moves) {
  if (moves.length === 0) return empty("No partition is moving.");
  return list(
    moves.map((move) =>
      h(
        "li",
        { class: "move" },
        h(
          "span",
          { title: "Datastore and partition" },
          `${move.datastore ?? "A dropped datastore"} · ${move.partition}`,
        ),
        h(
          "span",
          { class: "way" },
          shard(move.from),
          h("span", { title: "to" }, "→"),
          shard(move.to),
        ),
        badge(move.phase, PHASE_TONES[move.phase]),
      ),
    ),
  );
}

/** @param {{ steps: Step[] }} plan */
export function drawPlan({ steps }) {
  if (steps.length === 0) return empty("The orchestrator has nothing to do.");
  /** @param {Step} step */
  const item = ({ kind, detail }) =>
    h("li", {}, badge(kind, kind === "hold" ? "" : "busy"), literal(detail));
  return [
    list(steps.slice(0, LISTED_STEPS).map(item)),
    steps.length > LISTED_STEPS && empty("There are more; cellar plan lists them."),
  ];
}

/** @param {ClusterEvent} event */
function drawEvent({ time, kind, detail, actor, address, outcome }) {
  const who = actor && h("span", { class: "actor muted", title: address }, " by ", literal(actor));
  return h(
    "li",
    { title: kind, "data-kind": kind },
    h("time", { datetime: time }, moment(time)),
    h("span", {}, literal(detail), who),
    outcome === "failed" && badge("failed", "bad"),
    outcome === "unknown" && badge("outcome unknown", "warn"),
  );
}

/** @param {{ events: ClusterEvent[] }} page */
export function drawEvents({ events }) {
  return events.length === 0 ? empty("Nothing has happened yet.") : list(events.map(drawEvent));
}
