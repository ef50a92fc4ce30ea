// The data browser: its layout, and which list a place calls for.

import { dataLink, listCells } from "./cells.js";
import { datastoresPanel } from "./datastores.js";
import { empty, h, redraw } from "./dom.js";
import { findBox, isFind, listFound } from "./find.js";
import { breadcrumbs } from "./panel.js";
import { form } from "./places.js";
import { literal } from "./text.js";

/** @param {Place} at */
function keyBox({ datastore, row, column }) {
  return form(
    { view: "data", datastore },
    { class: "key-box" },
    h("input", {
      name: "row",
      value: row,
      placeholder: "Row key",
      "aria-label": "Row key",
      required: "",
    }),
    h("input", {
      name: "column",
      value: column,
      placeholder: "Column (optional)",
      "aria-label": "Column (optional)",
    }),
    h("button", {}, "Open"),
  );
}

/** @type {(at: Place, signal: AbortSignal) => Child} */
function drawBrowser(at, signal) {
  const { datastore, row, column } = at;
  if (!datastore) return [breadcrumbs(["Cells"]), empty("Choose a datastore.")];
  const trail = [
    dataLink({ datastore }, datastore),
    row && dataLink({ datastore, row }, row),
    row && column && literal(column),
  ];
  return [
    breadcrumbs(trail, keyBox(at)),
    !row && findBox(at),
    !row && isFind(at) ? listFound(at, signal) : listCells(at, signal),
  ];
}

/** @type {(at: Place, signal: AbortSignal) => View} */
export function dataView(first, signal) {
  const side = datastoresPanel(signal);
  const browser = h("section", { id: "browser", class: "panel" });
  let leaving = new AbortController();

  /** @param {Place} at */
  function visit(at) {
    leaving.abort();
    leaving = new AbortController();
    side.choose(at.datastore);
    redraw(browser, drawBrowser(at, AbortSignal.any([signal, leaving.signal])));
  }

  visit(first);
  return { element: h("div", { class: "data" }, side.element, browser), visit };
}
