// The cards that views are made of, and how they show an error.

import { isA, mayPass } from "./api.js";
import { empty, h, muted, put, redraw } from "./dom.js";
import { literal } from "./text.js";

/** @param {unknown} error */
export function problem(error) {
  const text = error instanceof Error ? error.message : String(error);
  return h("p", { class: mayPass(error) ? "problem passing" : "problem" }, literal(text));
}

/**
 * A titled card. It keeps its last content, dimmed, under an error, and goes if the token may not
 * see it.
 *
 * @param {string} id @param {string} title @param {...Child} tools
 */
export function panel(id, title, ...tools) {
  const trouble = h("div");
  const body = h("div", { class: "body" }, empty("Loading…"));
  const element = h(
    "section",
    { id, class: "panel" },
    h("header", {}, h("h2", {}, title), tools),
    trouble,
    body,
  );
  /** @type {string | null} */
  let shown = null;
  return {
    element,
    /**
     * Draws only after a change, which spares the reader's selection.
     * @type {<T>(value: T, draw: (value: T) => Child) => void}
     */
    show(value, draw) {
      put(trouble);
      body.classList.remove("stale");
      const text = JSON.stringify(value);
      if (text === shown) return;
      shown = text;
      redraw(body, draw(value));
    },
    /** @param {unknown} error */
    fail(error) {
      if (isA("forbidden", error)) element.hidden = true;
      // The banner speaks for a node that does not answer.
      const unreachable = isA("unreachable", error);
      if (shown === null) put(body, unreachable && empty("Waiting for the node…"));
      put(trouble, !unreachable && problem(error));
      body.classList.toggle("stale", shown !== null);
    },
  };
}

/**
 * The heading of a card whose title is the way to it.
 * @type {(trail: Child[], ...tools: Child[]) => HTMLElement}
 */
export function breadcrumbs(trail, ...tools) {
  const title = trail.filter(Boolean).map((step, i) => [i > 0 && muted(" › "), step]);
  return h("header", {}, h("h2", {}, title), tools);
}
