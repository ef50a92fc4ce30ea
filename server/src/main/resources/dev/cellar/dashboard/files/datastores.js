// The list of datastores, as far as the token may see it.

import { get, isA, poll } from "./api.js";
import { dataLink } from "./cells.js";
import { code, empty, h, list, muted } from "./dom.js";
import { size } from "./format.js";
import { panel } from "./panel.js";
import { form } from "./places.js";

const POLL_MILLIS = 4000;

/**
 * `hidden` says that an empty list is the token's doing.
 * @typedef {{ all: Datastore[], hidden: boolean }} Datastores
 */

/** @returns {Promise<Datastores>} */
export async function datastores() {
  const all = [];
  for (let after = null; ; ) {
    /** @type {{ datastores: Datastore[], next: string | null }} */
    const page = await get(["datastores"], { limit: 1000, after });
    all.push(...page.datastores);
    if (!page.next) break;
    after = page.next;
  }
  const hidden =
    all.length === 0 &&
    (await get(["cluster"]).then(
      () => false,
      (it) => isA("forbidden", it),
    ));
  return { all, hidden };
}

/** @param {boolean} hidden */
export function drawNoDatastore(hidden) {
  return hidden
    ? empty("Your token covers no datastore.")
    : empty("There is no datastore yet. Make one with ", code("cellar create NAME"), ".");
}

/** @param {Datastores & { chosen: string }} value */
function drawList({ all, hidden, chosen }) {
  if (all.length === 0) return drawNoDatastore(hidden);
  return list(
    all.map(({ name, bytes, mode }) =>
      h(
        "li",
        { class: name === chosen && "current" },
        dataLink({ datastore: name }, name),
        muted(mode === "leader" ? size(bytes) : mode),
      ),
    ),
  );
}

/**
 * The data browser's side panel.
 * @param {AbortSignal} signal
 */
export function datastoresPanel(signal) {
  const card = panel("datastores", "Datastores");
  // The list needs the catalog's leader, but cells can be read without.
  const byName = form(
    { view: "data" },
    { hidden: "" },
    h("input", {
      name: "datastore",
      placeholder: "Datastore",
      "aria-label": "Datastore",
      required: "",
    }),
    h("button", {}, "Open"),
  );
  card.element.append(byName);
  let chosen = "";
  /** @type {Datastores | null} */
  let listed = null;
  const draw = () => listed && card.show({ ...listed, chosen }, drawList);

  poll(signal, {
    millis: POLL_MILLIS,
    load: datastores,
    show(value) {
      listed = value;
      byName.hidden = true;
      draw();
    },
    fail(error) {
      byName.hidden = isA("unreachable", error);
      card.fail(error);
    },
  });
  return {
    element: card.element,
    /** @param {string} name */
    choose(name) {
      chosen = name;
      draw();
    },
  };
}
