// What the data browser and the dead letters share: bodies, and lists that come in pages.

import { get } from "./api.js";
import { empty, h, literal, problem, put } from "./dom.js";
import { count } from "./format.js";
import { layOut, parsePage } from "./json.js";

const PREVIEW_CHARACTERS = 200;
const SHOWN_CHARACTERS = 20_000;
/** Pages may be empty although more follow. This many are skipped before the reader is asked. */
const MOST_EMPTY_PAGES = 20;

export function preview(body) {
  const start = body.slice(0, PREVIEW_CHARACTERS).replace(/[\r\n\t]+/g, " ");
  return h("code", { class: "preview" }, literal(start), body.length > PREVIEW_CHARACTERS && "…");
}

function download(body) {
  const href = URL.createObjectURL(new Blob([body], { type: "application/json" }));
  h("a", { href, download: "body.json" }).click();
  URL.revokeObjectURL(href);
}

/** A body, indented but with every token as it was stored. */
export function drawBody(body) {
  const pieces = [];
  let room = SHOWN_CHARACTERS;
  for (const [text, kind] of layOut(body)) {
    const shown = text.slice(0, room);
    pieces.push(kind ? h("span", { class: kind }, literal(shown)) : shown);
    room -= text.length;
    if (room < 0) break;
  }
  return [
    h("pre", {}, pieces),
    h(
      "p",
      { class: "note" },
      room < 0 && `This is only the start of ${count(body.length, "character")}. `,
      h("button", { type: "button", class: "quiet", onclick: () => download(body) }, "Download"),
    ),
  ];
}

/** Shows one page of a list at a time, so that memory stays bounded however far one reads. */
export function paged({ path, query, field, draw, nothing }) {
  const element = h("div", {}, empty("Loading…"));
  const button = (text, trail) => h("button", { type: "button", onclick: () => open(trail) }, text);

  async function load(after) {
    let page = { [field]: [], next: after };
    let tries = 0;
    do page = await get(path, { ...query, after: page.next }, parsePage);
    while (page[field].length === 0 && page.next !== null && ++tries < MOST_EMPTY_PAGES);
    return page;
  }
  /** `trail` holds the cursors of the pages up to this one. */
  function open(trail) {
    load(trail.at(-1)).then(
      ({ [field]: items, next }) =>
        put(
          element,
          items.length > 0 ? draw(items) : empty(next || trail.length ? "Nothing on this page." : nothing),
          h(
            "p",
            { class: "pager" },
            trail.length > 0 && button("Previous", trail.slice(0, -1)),
            next !== null && button("Next", [...trail, next]),
          ),
        ),
      (error) => put(element, problem(error.message), h("p", { class: "pager" }, button("Try again", trail))),
    );
  }

  open([]);
  return element;
}

/** A card whose title is the way to it. */
export function sheet(id, trail, tools, content) {
  const title = trail.flatMap((step, i) => (i === 0 ? [step] : [h("span", { class: "muted" }, " › "), step]));
  return h("section", { id, class: "panel" }, h("header", {}, h("h2", {}, title), tools), content);
}
