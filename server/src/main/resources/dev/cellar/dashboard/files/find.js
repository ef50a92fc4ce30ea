// The find box: the cells that meet a condition, and how the cluster looks for them.

import { ask } from "./api.js";
import { CELLS_A_PAGE, drawCells, parseCells } from "./cells.js";
import { toWhere } from "./conditions.js";
import { badge, code, h, put } from "./dom.js";
import { paged } from "./paging.js";
import { form } from "./places.js";
import { literal } from "./text.js";

const USUAL_COLUMN = "BASE";

/** @param {Place} at */
export const isFind = (at) => Boolean(at.where || at.in || at.orderBy);

/** @param {Place} at */
export function findBox(at) {
  /** @type {(text: string, attributes: Attributes) => HTMLElement} */
  const field = (text, attributes) =>
    h("label", {}, text, h("input", { autocapitalize: "off", spellcheck: "false", ...attributes }));
  return form(
    { view: "data", datastore: at.datastore },
    { id: "find", role: "search" },
    field("Where", { name: "where", value: at.where, placeholder: "city=Pune fare>50, or JSON" }),
    field("Look in", { name: "in", value: at.in ?? USUAL_COLUMN, title: "A column, or * for all" }),
    field("Order by", { name: "orderBy", value: at.orderBy }),
    h(
      "label",
      { class: "flag" },
      h("input", { type: "checkbox", name: "descending", checked: at.descending && "" }),
      "Descending",
    ),
    h("button", { class: "primary" }, "Find"),
  );
}

/**
 * A word as a shell needs it.
 * @param {string} word
 */
const quoted = (word) => (/^[\w.,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @type {(datastore: string, column: string, index: NonNullable<QueryPlan["suggestedIndex"]>) => string} */
function createCommand(datastore, column, { fields, partitioning }) {
  const name = ["by", ...fields]
    .join("-")
    .replace(/[^\w-]+/g, "-")
    .slice(0, 64);
  const words = ["cellar", "index", "create", datastore, name, fields.join()];
  if (column !== USUAL_COLUMN) words.push("--column", column);
  if (partitioning !== "hash") words.push("--partitioning", partitioning);
  return words.map(quoted).join(" ");
}

/** @type {(plan: QueryPlan, datastore: string, column: string) => Child} */
function drawPlan({ index, sorts, suggestedIndex }, datastore, column) {
  return [
    h(
      "p",
      {},
      index === null
        ? [badge("no index", "warn"), " Every cell is read."]
        : [badge("index", "good"), " Uses ", code(literal(index)), "."],
      sorts && " Each page is picked from all the matching cells.",
    ),
    suggestedIndex &&
      h(
        "p",
        {},
        "This index would help: ",
        h("code", { class: "command" }, literal(createCommand(datastore, column, suggestedIndex))),
      ),
  ];
}

/** @type {(at: Place, signal: AbortSignal) => Child} */
export function listFound(at, signal) {
  const { datastore, in: column = USUAL_COLUMN, orderBy } = at;
  const plan = h("div", { id: "query-plan" });
  const path = ["datastores", datastore, "find"];

  /** @param {object} members */
  function body(members) {
    const others = JSON.stringify({
      column,
      orderBy,
      descending: Boolean(at.descending),
      ...members,
    });
    return `{"where":${toWhere(at.where ?? "")},${others.slice(1)}`;
  }
  /**
   * With `progress`, a long search answers every second, and so stops when the reader leaves.
   * @param {string | null} after
   */
  async function load(after) {
    if (!plan.hasChildNodes())
      put(plan, drawPlan(await ask(path, body({ explain: true })), datastore, column));
    return ask(path, body({ limit: CELLS_A_PAGE, progress: true, after }), parseCells);
  }

  const draw = (/** @type {Cell[]} */ cells) => drawCells(datastore, cells);
  const nothing = column === "*" ? "No cell matches." : `No cell of the column ${column} matches.`;
  return [plan, paged(signal, { load, draw, nothing })];
}
