// How far each group, queue and index is behind.

import { badge, empty, muted, table } from "./dom.js";
import { count, duration, whole } from "./format.js";
import { link } from "./places.js";

const HEADINGS = [
  "Name",
  "Kind",
  "State",
  "Waiting#",
  "Behind by#",
  "Delayed#",
  "Held#",
  "Dead letters#",
];
const NO_FIGURES = [null, null, null, null, null];

/** @param {Backlog & { lag: number }} it */
function state({ stalledPartitions, paused, resting }) {
  if (stalledPartitions > 0) return badge("stalled", "bad");
  if (paused) return badge("paused", "warn");
  return resting > 0 ? badge(`retrying ${count(resting, "key")}`, "warn") : badge("active");
}

/** @type {(it: Backlog, kind: string, name: Child, place: Place) => Child[]} */
function consumer(it, kind, name, place) {
  if (it.lag === null) return [name, muted(kind), badge("no answer", "bad"), ...NO_FIGURES];
  return [
    name,
    muted(kind),
    state(it),
    whole(it.lag) + (it.exact ? "" : "+"),
    it.lag > 0 && duration(it.lagSeconds),
    kind === "queue" && whole(it.delayed ?? 0),
    it.held > 0 ? badge(whole(it.held), "warn") : "0",
    it.dead > 0 ? link({ view: "dead", ...place }, badge(whole(it.dead), "bad")) : "0",
  ];
}

/** @type {(it: IndexBacklog) => Child[]} */
function index({ datastore, name, ready, progress, lagSeconds }) {
  const names = [[muted(`${datastore} / `), name], muted("index")];
  if (progress === null) return [...names, badge("no answer", "bad"), ...NO_FIGURES];
  const built = ready ? badge("ready") : badge(`building, ${Math.floor(progress * 100)}%`, "busy");
  return [...names, built, null, lagSeconds !== null && duration(lagSeconds), null, null, null];
}

/** @param {Backlogs} backlogs */
export function drawLag({ groups, queues, indexes }) {
  const rows = [
    ...groups.map((it) =>
      consumer(it, "group", [muted(`${it.datastore} / `), it.name], {
        datastore: it.datastore,
        group: it.name,
      }),
    ),
    ...queues.map((it) => consumer(it, "queue", it.name, { queue: it.name })),
    ...indexes.map(index),
  ];
  return rows.length === 0
    ? empty("There is no consumer group, queue or index.")
    : table(HEADINGS, rows);
}
