// The dead letters of one group or queue.

import { get, poll } from "./api.js";
import { drawBody } from "./bodies.js";
import { badge, code, h, muted, put } from "./dom.js";
import { count, moment } from "./format.js";
import { parsePage } from "./json.js";
import { paged } from "./paging.js";
import { breadcrumbs, problem } from "./panel.js";
import { link } from "./places.js";
import { literal } from "./text.js";

const LETTERS_A_PAGE = 10;
const HELD_MILLIS = 30_000;

/** @type {(datastore: string, letter: DeadLetter) => Child} */
function origin(datastore, { key, row, column, version }) {
  if (!datastore) return key == null ? "A message without a key" : literal(key);
  const text = [literal(row), " › ", literal(column), `, version ${version}`];
  return link({ view: "data", datastore, row, column }, text);
}

/** @type {(datastore: string, letter: DeadLetter) => Child} */
function drawLetter(datastore, letter) {
  const { id, attempt, parked, error, deleted, body } = letter;
  return h(
    "article",
    {},
    h(
      "h3",
      {},
      origin(datastore, letter),
      deleted && badge("deleted", "bad"),
      muted(`parked ${moment(parked)} after ${count(attempt, "attempt")} · id `, code(id)),
    ),
    error && problem(error),
    body !== undefined && drawBody(body),
  );
}

/** @type {(at: Place, signal: AbortSignal) => View} */
export function deadLettersView({ datastore = "", group = "", queue }, signal) {
  const path = queue ? ["queues", queue] : ["datastores", datastore, "groups", group];
  const behind = h("span", { id: "held" });
  poll(signal, {
    millis: HELD_MILLIS,
    load: () => get(path),
    show: ({ held }) =>
      put(
        behind,
        held > 0 && badge(`${count(held, queue ? "message" : "change")} held behind these`, "warn"),
      ),
    fail: () => put(behind),
  });
  const letters = paged(signal, {
    async load(after) {
      const page = await get([...path, "dead"], { limit: LETTERS_A_PAGE, after }, parsePage);
      return { items: page.changes, next: page.next };
    },
    draw: (/** @type {DeadLetter[]} */ items) => items.map((it) => drawLetter(datastore, it)),
    nothing: "There are no dead letters.",
  });
  const trail = ["Dead letters", ...(queue ? [queue] : [datastore, group]).map(literal)];
  return {
    element: h("section", { id: "dead", class: "panel" }, breadcrumbs(trail, behind), letters),
  };
}
