// The data browser: a datastore's cells, one row's, or one cell's history.

import { datastores } from "./api.js";
import { drawBody, paged, preview, sheet } from "./cells.js";
import { badge, empty, h, link, literal, muted, panel, place, table } from "./dom.js";
import { moment, size } from "./format.js";

const CELLS_A_PAGE = 50;
const VERSIONS_A_PAGE = 10;

const to = (at, ...text) => link({ view: "data", ...at }, text);

/** A form that goes to the place that its filled fields name. */
function finder(at, labels) {
  function go(event) {
    event.preventDefault();
    const filled = [...new FormData(event.target)].filter(([, value]) => value !== "");
    location.hash = place({ view: "data", ...at, ...Object.fromEntries(filled) });
  }
  const field = ([name, label], i) =>
    h("input", { name, placeholder: label, "aria-label": label, required: i === 0 && "" });
  return h("form", { onsubmit: go }, Object.entries(labels).map(field), h("button", {}, "Open"));
}

function drawCells(datastore, cells) {
  return table(
    ["Row", "Column", "Version#", "Written", "Body"],
    cells.map(({ row, column, version, time, body }) => [
      to({ datastore, row }, literal(row)),
      to({ datastore, row, column }, literal(column)),
      String(version),
      h("time", { title: time }, moment(time)),
      preview(body),
    ]),
  );
}

function drawVersion({ version, position, time, expires, deleted, body }) {
  return h(
    "article",
    {},
    h(
      "h3",
      {},
      `Version ${version}`,
      deleted && badge("deleted", "bad"),
      muted(`${time} · position ${position}`, expires && ` · expires ${expires}`),
    ),
    !deleted && drawBody(body),
  );
}

function listing({ datastore, row, column }) {
  if (row && column) {
    return {
      path: ["datastores", datastore, "history"],
      query: { row, column, limit: VERSIONS_A_PAGE },
      draw: (cells) => cells.map(drawVersion),
      nothing: "This cell has no versions.",
    };
  }
  return {
    path: ["datastores", datastore, row ? "row" : "rows"],
    query: { row: row || null, limit: CELLS_A_PAGE },
    draw: (cells) => drawCells(datastore, cells),
    nothing: row
      ? "This row has no live cell. Give a column too, for the history of a deleted one."
      : "This datastore has no live cell.",
  };
}

function browser(at) {
  const { datastore, row, column } = at;
  if (!datastore) return sheet("browser", ["Cells"], null, empty("Choose a datastore."));
  return sheet(
    "browser",
    [
      to({ datastore }, literal(datastore)),
      row && to({ datastore, row }, literal(row)),
      row && column && literal(column),
    ].filter(Boolean),
    finder({ datastore }, { row: "Row key", column: "Column (optional)" }),
    paged({ field: "cells", ...listing(at) }),
  );
}

export function dataView(at) {
  const side = panel("datastores", "Datastores");
  const item = ({ name, bytes, mode }) =>
    h(
      "li",
      { class: name === at.datastore && "current" },
      to({ datastore: name }, name),
      muted(mode === "leader" ? size(bytes) : mode),
    );
  const draw = (all) =>
    all.length === 0 ? empty("There is none yet.") : h("ul", { class: "list" }, all.map(item));
  // The list needs the catalog's leader, but cells can be read without.
  datastores().then(
    (all) => side.show(all, draw),
    (error) => {
      side.fail(error);
      side.element.append(finder({}, { datastore: "Datastore" }));
    },
  );
  return h("div", { class: "data" }, side.element, browser(at));
}
