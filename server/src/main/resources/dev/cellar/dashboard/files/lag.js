// How far each group, queue and index is behind.

import { badge, empty, link, muted, table } from "./dom.js";
import { duration, whole } from "./format.js";

const NONE = "–";

function consumer(it, kind, name, address) {
  if (it.lag === null) return [name, muted(kind), badge("no answer", "bad"), NONE, NONE, NONE];
  const state =
    it.stalledPartitions > 0 ? badge("stalled", "bad") : badge(it.paused ? "paused" : "active", it.paused ? "warn" : "");
  return [
    name,
    muted(kind),
    state,
    whole(it.lag) + (it.exact ? "" : "+"),
    it.lag > 0 ? duration(it.lagSeconds) : NONE,
    it.dead > 0 ? link({ view: "dead", ...address }, badge(whole(it.dead), "bad")) : "0",
  ];
}

function index(it) {
  const state =
    it.progress === null
      ? badge("no answer", "bad")
      : it.ready
        ? badge("ready")
        : badge(`building, ${Math.floor(it.progress * 100)}%`, "busy");
  const age = it.lagSeconds === null ? NONE : duration(it.lagSeconds);
  return [[muted(`${it.datastore} / `), it.name], muted("index"), state, NONE, age, NONE];
}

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
    : table(["Name", "Kind", "State", "Waiting#", "Behind by#", "Dead letters#"], rows);
}
