// What the orchestrator is doing, will do, and has done.

import { badge, empty, h, literal } from "./dom.js";
import { moment, tint } from "./format.js";

const LISTED_STEPS = 100;
const PHASE_TONES = { copying: "busy", cleaning: "good", aborting: "bad" };

const list = (items) => h("ul", { class: "list" }, items);
const shard = (id) => h("b", { class: "swatch", ...tint(id) }, id);

export function drawMoves(moves) {
  if (moves.length === 0) return empty("No partition is moving.");
  return list(
    moves.map((move) =>
      h(
        "li",
        { class: "move" },
        h("span", { title: "Datastore and partition" }, `${move.datastore ?? "A dropped datastore"} · ${move.partition}`),
        h("span", { class: "way" }, shard(move.from), h("span", { title: "to" }, "→"), shard(move.to)),
        badge(move.phase, PHASE_TONES[move.phase]),
      ),
    ),
  );
}

export function drawPlan({ steps }) {
  if (steps.length === 0) return empty("The orchestrator has nothing to do.");
  const item = ({ kind, detail }) =>
    h("li", {}, badge(kind, kind === "hold" ? "" : "busy"), literal(detail));
  return [
    list(steps.slice(0, LISTED_STEPS).map(item)),
    steps.length > LISTED_STEPS && empty("There are more; cellar plan lists them."),
  ];
}

export function drawEvents({ events }) {
  if (events.length === 0) return empty("Nothing has happened yet.");
  return list(
    events.map(({ time, kind, detail }) =>
      h("li", { title: kind }, h("time", { datetime: time }, moment(time)), literal(detail)),
    ),
  );
}
