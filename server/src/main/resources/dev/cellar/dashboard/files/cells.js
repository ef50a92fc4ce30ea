// The lists of the data browser: a datastore's cells, one row's, or one cell's history.

import { get } from "./api.js";
import { drawBody, preview } from "./bodies.js";
import { badge, h, muted, table } from "./dom.js";
import { moment } from "./format.js";
import { parsePage } from "./json.js";
import { paged } from "./paging.js";
import { link } from "./places.js";
import { literal } from "./text.js";

export const CELLS_A_PAGE = 50;
const VERSIONS_A_PAGE = 10;

/**
 * A link within the data browser.
 * @type {(at: Place, name: string) => HTMLElement}
 */
export const dataLink = (at, name) => link({ view: "data", ...at }, literal(name));

/** @type {(text: string) => { items: Cell[], next: string | null }} */
export function parseCells(text) {
  const { cells, next } = parsePage(text);
  return { items: cells, next };
}

/** @type {(datastore: string, cells: Cell[]) => Child} */
export function drawCells(datastore, cells) {
  return table(
    ["Row", "Column", "Version#", "Written", "Body"],
    cells.map(({ row, column, version, time, body }) => [
      dataLink({ datastore, row }, row),
      dataLink({ datastore, row, column }, column),
      String(version),
      h("time", { title: time }, moment(time)),
      preview(body ?? ""),
    ]),
  );
}

/** @param {Cell} cell */
function drawVersion({ version, position, time, expires, deleted, body }) {
  const facts = muted(`${time} · position ${position}`, expires && ` · expires ${expires}`);
  return h(
    "article",
    {},
    h("h3", {}, `Version ${version}`, deleted && badge("deleted", "bad"), facts),
    !deleted && body !== undefined && drawBody(body),
  );
}

/** @type {(at: Place, signal: AbortSignal) => Child} */
export function listCells({ datastore, row, column }, signal) {
  if (row && column) {
    const query = { row, column, limit: VERSIONS_A_PAGE };
    return paged(signal, {
      load: (after) => get(["datastores", datastore, "history"], { ...query, after }, parseCells),
      draw: (/** @type {Cell[]} */ cells) => cells.map(drawVersion),
      nothing: "This cell has no versions.",
    });
  }
  const query = { row: row || null, limit: CELLS_A_PAGE };
  return paged(signal, {
    load: (after) =>
      get(["datastores", datastore, row ? "row" : "rows"], { ...query, after }, parseCells),
    draw: (/** @type {Cell[]} */ cells) => drawCells(datastore, cells),
    nothing: row
      ? "This row has no live cell. Give a column too, for the history of a deleted one."
      : "This datastore has no live cell.",
  });
}
